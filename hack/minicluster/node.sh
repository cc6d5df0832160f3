# shellcheck shell=bash
# Init of node $1, in its own namespaces: containerd, kubelet and kube-proxy.
# Starts in MINICLUSTER_HOME.
set -euo pipefail

home=/run/minicluster
# shellcheck source-path=SCRIPTDIR source=lib.sh
. "$home/cluster/etc/lib.sh"
n=$1
name=node$n

write_pid "$cluster/$name/init.pid"
mount_private_filesystems
hostname "$name"
echo 1 >/proc/sys/net/ipv4/ip_forward

# The node's disk. Unlike /run, it survives a power cut.
mount --bind "$cluster/$name/lib" /var/lib
mount --bind "$cluster/$name/log" /var/log

# The kubelet will not start unless it finds these values or can set them.
# They are machine-wide, so it is shown stand-ins.
for setting in kernel/panic=10 kernel/panic_on_oops=1 vm/overcommit_memory=1 vm/panic_on_oom=0 \
	kernel/keys/root_maxkeys=1000000 kernel/keys/root_maxbytes=25000000; do
	stand_in=$(mktemp -p /run sysctl.XXXXXX)
	echo "${setting#*=}" >"$stand_in"
	mount --bind "$stand_in" "/proc/sys/${setting%=*}"
done

# unshare has cut propagation to the parent; this shares within the node only.
mount --make-rshared /

mkdir /run/cni
cat >/run/cni/pods.conflist <<END
{"cniVersion": "0.4.0", "name": "pods", "plugins": [{
  "type": "ptp",
  "ipam": {"type": "host-local", "dataDir": "/run/cni-ipam",
           "ranges": [[{"subnet": "$(pod_cidr "$n")"}]], "routes": [{"dst": "0.0.0.0/0"}]}
}]}
END

supervise "$name-containerd" containerd --config "$cluster/etc/containerd.toml"
wait_for 60 containerd test -S /run/containerd/containerd.sock

# The built-in images, and any that were loaded while this node was stopped.
for archive in "$cluster/$name"/inbox/*.tar; do
	[[ -e $archive ]] || continue
	import_images $$ "$archive" || say "cannot import $archive"
	rm "$archive"
done

wait_for 120 "the API server" api_get /readyz
supervise "$name-kubelet" kubelet --config="$cluster/etc/kubelet.yaml" \
	--kubeconfig="$cluster/$name.kubeconfig" --node-ip="$(node_ip "$n")" \
	--tls-cert-file="$cluster/pki/$name.crt" --tls-private-key-file="$cluster/pki/$name.key" \
	--node-labels="topology.kubernetes.io/zone=zone$(((n - 1) % 3 + 1))"
supervise "$name-kube-proxy" kube-proxy --config="$cluster/etc/kube-proxy.yaml"

exec tini-static -- sleep infinity
