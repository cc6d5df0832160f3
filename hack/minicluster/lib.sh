# shellcheck shell=bash disable=SC2034 # the variables are for those who source this
# Shared by every script. Each sets $home before it sources this file.

# Inside the cluster MINICLUSTER_HOME is always mounted here, which lets the
# configuration files be static.
INNER_HOME=/run/minicluster
INNER_PATH=$INNER_HOME/k8s/bin:$INNER_HOME/dns/bin:$INNER_HOME/runtime/usr/bin:$INNER_HOME/runtime/usr/sbin
INNER_PATH+=:/usr/sbin:/usr/bin:/sbin:/bin

NODES=4

# The configuration files repeat some of these addresses.
CONTROL_IP=10.89.0.1
SERVICE_CIDR=10.96.0.0/16
API_SERVICE_IP=10.96.0.1
node_ip() { echo "10.89.0.1$1"; }
pod_cidr() { echo "10.244.$1.0/24"; }

cluster=${home:?}/cluster
logs=$home/logs

say() { echo "minicluster: $*" >&2; }
die() {
	say "$@"
	exit 1
}

# wait_for SECONDS WHAT CMD... retries CMD until it succeeds.
wait_for() {
	local deadline=$((SECONDS + $1)) what=$2 output
	shift 2
	until output=$("$@" 2>&1); do
		((SECONDS < deadline)) || die "timed out waiting for $what${output:+: $output}"
		sleep 0.3
	done
}

# supervise LOG CMD... keeps CMD running, as a service manager would.
supervise() {
	local log=$logs/$1.log
	shift
	while :; do
		"$@" || echo "minicluster: $1 exited with status $?"
		sleep 1
	done >>"$log" 2>&1 &
}

# Pids get reused, so a pid file also holds the boot id and the start time.
# This runs in a trap too, where a bare "return" gives the status from before it.
fingerprint() {
	local stat fields
	{ read -r stat <"/proc/$1/stat"; } 2>/dev/null || return 1
	read -ra fields <<<"${stat##*) }"
	[[ ${fields[0]} != Z ]] && echo "$(</proc/sys/kernel/random/boot_id)/${fields[19]}"
}

# Records this shell's pid as the parent namespace sees it, so it has to come
# before mounting a new /proc.
write_pid() {
	local pid _
	read -r pid _ </proc/self/stat
	echo "$pid $(fingerprint "$pid")" >"$1"
}

# live_pid FILE [PID] prints the recorded pid (or PID) if it is still that process.
live_pid() {
	local pid recorded
	[[ -s $1 ]] || return 1
	read -r pid recorded <"$1"
	pid=${2:-$pid}
	[[ $(fingerprint "$pid") == "$recorded" ]] && echo "$pid"
}

is_gone() { ! fingerprint "$1"; }

# An init outlives everything in its PID namespace, so this waits for them all.
kill_init() {
	kill -KILL "$1"
	wait_for 60 "process $1 to exit" is_gone "$1"
}

# Prints "HIERARCHY PATH" for each cgroup v1 hierarchy.
own_cgroups() {
	sed -n 's/^[0-9]*:\([^:]\+\):/\1 /p' /proc/self/cgroup
}

create_cgroup() {
	local file
	mkdir -p "$1"
	# A new cpuset admits no process until it has CPUs and memory nodes.
	for file in cpuset.cpus cpuset.mems; do
		if [[ -e $1/$file ]]; then cat "$1/../$file" >"$1/$file"; fi
	done
}

remove_cgroup() {
	[[ ! -d $1 ]] || find "$1" -depth -type d -delete
}

# Gives a new set of namespaces its own /run, /proc and /sys. The working
# directory must be MINICLUSTER_HOME.
mount_private_filesystems() {
	local hierarchies hierarchy _
	hierarchies=$(own_cgroups)

	mount -t tmpfs -o mode=755 tmpfs /run
	mkdir "$INNER_HOME"
	mount --no-canonicalize --bind . "$INNER_HOME"
	cd "$INNER_HOME" || return

	# Most sysctls are machine-wide. Only net.*, which belongs to the network
	# namespace, stays writable.
	mount -t proc proc /proc
	mount --bind /proc/sys /proc/sys
	mount --bind /proc/sys/net /proc/sys/net
	mount -o remount,bind,ro /proc/sys

	# Mounted from a new cgroup namespace, a hierarchy shows only our subtree.
	umount --lazy /sys
	mount -t sysfs sysfs /sys
	mount -o remount,bind,ro /sys
	mount -t tmpfs -o mode=755 tmpfs /sys/fs/cgroup
	while read -r hierarchy _; do
		mkdir "/sys/fs/cgroup/${hierarchy#name=}"
		mount -t cgroup -o "${hierarchy/#name=/none,name=}" cgroup "/sys/fs/cgroup/${hierarchy#name=}"
	done <<<"$hierarchies"
}

# api_get PATH [SERVER] is for polling, where kubectl would be too heavy.
api_get() {
	curl --silent --show-error --fail --max-time 2 --cacert "$cluster/pki/ca.crt" \
		--cert "$cluster/pki/admin.crt" --key "$cluster/pki/admin.key" "https://${2:-$CONTROL_IP:6443}$1"
}

# import_images PID ARCHIVE imports into the node that PID belongs to, and
# prints the images' names.
import_images() {
	local ctr=(nsenter --target "$1" --mount ctr --namespace k8s.io images) names image
	names=$("${ctr[@]}" import --all-platforms - <"$2" | awk '$1 == "unpacking" { print $2 }') || return
	[[ -n $names ]] || {
		say "the archive holds no named image"
		return 1
	}
	for image in $names; do
		# ctr takes an OCI archive's names as they are, while the kubelet looks
		# up only full ones, so a short name would fail much later.
		if [[ ! $image =~ ^(localhost|[^/]*[.:][^/]*)/ ]]; then
			"${ctr[@]}" remove "$image" >/dev/null
			say "an OCI archive must name its image in full, such as localhost/$image"
			return 1
		fi
		echo "$image"
	done
}
