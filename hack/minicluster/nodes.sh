# shellcheck shell=bash
# Operations on the nodes. Runs in the control plane's namespaces.
set -euo pipefail

home=/run/minicluster
# shellcheck source-path=SCRIPTDIR source=lib.sh
. "$home/cluster/etc/lib.sh"
export HOME=$cluster KUBECONFIG=$cluster/admin.kubeconfig
mapfile -t all < <(seq "$NODES")

node_pid() { live_pid "$cluster/node$1/init.pid"; }

# The MAC address is fixed so that neighbours' ARP entries outlast a restart.
plug_in() {
	local name=node$1 peer
	ip netns add "$name"
	ip link add "$name" up master br0 type veth peer eth0 netns "$name" address "02:89:00:00:00:1$1"
	ip -n "$name" link set lo up
	ip -n "$name" link set eth0 up
	ip -n "$name" address add "$(node_ip "$1")/24" dev eth0
	ip -n "$name" route add "$SERVICE_CIDR" dev eth0
	for peer in "${all[@]}"; do
		((peer == $1)) || ip -n "$name" route add "$(pod_cidr "$peer")" via "$(node_ip "$peer")"
	done
}

power_on() {
	local hierarchy
	plug_in "$1"
	(
		for hierarchy in /sys/fs/cgroup/*; do
			create_cgroup "$hierarchy/node$1"
			echo "$BASHPID" >"$hierarchy/node$1/cgroup.procs"
		done
		cd "$home"
		exec setsid --fork nsenter --net="/run/netns/node$1" \
			unshare --mount --pid --uts --ipc --cgroup --kill-child bash "$cluster/etc/node.sh" "$1"
	) </dev/null >>"$logs/node$1.log" 2>&1
	wait_for 20 "node$1 to boot" node_pid "$1"
}

power_off() {
	local pid hierarchy
	# The link goes first: a machine that loses power sends no FIN or RST.
	if [[ -e /sys/class/net/node$1 ]]; then ip link delete "node$1"; fi
	if pid=$(node_pid "$1"); then kill_init "$pid"; fi
	if [[ -e /run/netns/node$1 ]]; then ip netns delete "node$1"; fi
	for hierarchy in /sys/fs/cgroup/*; do
		wait_for 30 "node$1's cgroups to empty" remove_cgroup "$hierarchy/node$1"
	done
}

# Untainted as well as Ready, or the first pods would find nowhere to go.
is_ready() {
	local node
	node=$(api_get "/api/v1/nodes/node$1") &&
		[[ $node == *KubeletReady* && $node != *node.kubernetes.io/not-ready* && $node != *node.kubernetes.io/unreachable* ]]
}

wait_for_node() {
	# Reaching a ClusterIP from the node shows that this boot got to its last
	# step; the Node object alone may still describe the previous boot.
	wait_for 120 "node$1 (see node$1*.log)" nsenter --net="/run/netns/node$1" \
		curl --silent --show-error --max-time 1 --cacert "$cluster/pki/ca.crt" "https://$API_SERVICE_IP/readyz"
	wait_for 120 "node$1 to be Ready" is_ready "$1"
}

start_all() {
	local n
	for n in "${all[@]}"; do power_on "$n"; done
	wait_for 120 "the API server" api_get /readyz
	kubectl create -f "$cluster/etc/storage-class.yaml" >/dev/null
	for n in "${all[@]}"; do wait_for_node "$n"; done
	wait_for 60 "the default ServiceAccount" api_get /api/v1/namespaces/default/serviceaccounts/default
	wait_for 60 "DNS and Services" api_get /readyz kubernetes.default.svc.cluster.test
}

start_node() {
	if ! node_pid "$1" >/dev/null; then
		power_off "$1" # tidies up if the node died by itself
		power_on "$1"
	fi
	wait_for_node "$1"
}

load() {
	local archive n pid stopped=() queued
	archive=$cluster/loading.tar
	rm -f "$archive" # stopped nodes may hold links to the previous one
	cat >"$archive"
	for n in "${all[@]}"; do
		if pid=$(node_pid "$n"); then
			import_images "$pid" "$archive" | sed "s/^/node$n: loaded /"
		else
			stopped+=("$n")
		fi
	done
	queued=$(date +%s%N).tar
	for n in "${stopped[@]}"; do
		ln "$archive" "$cluster/node$n/inbox/$queued"
		echo "node$n: stopped; will import when it starts"
	done
	rm "$archive"
}

case $1 in
start-all) start_all ;;
start-node) start_node "$2" ;;
stop-node) power_off "$2" ;;
load) load ;;
esac
