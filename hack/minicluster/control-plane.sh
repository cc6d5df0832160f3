# shellcheck shell=bash
# Init of the cluster's outermost namespaces: the bridge that joins the nodes,
# the control plane, DNS and the volume provisioner. Starts in MINICLUSTER_HOME.
set -euo pipefail

home=/run/minicluster
# shellcheck source-path=SCRIPTDIR source=lib.sh
. cluster/etc/lib.sh
pki=$cluster/pki

write_pid cluster/init.pid
mount --bind cluster/etc/resolv.conf /etc/resolv.conf
mount_private_filesystems
hostname control-plane
export HOME=$cluster # for kubectl's cache

# There is no link to the machine's own network.
ip link set lo up
ip link add br0 address 02:89:00:00:00:01 up type bridge
ip address add "$CONTROL_IP/24" dev br0
# This leads nowhere. ClusterIPs need a route before they are rewritten.
ip route add default dev br0
for n in $(seq "$NODES"); do
	ip route add "$(pod_cidr "$n")" via "$(node_ip "$n")"
done
# Traffic between nodes is none of this namespace's kube-proxy's business.
if [[ -d /proc/sys/net/bridge ]]; then echo 0 >/proc/sys/net/bridge/bridge-nf-call-iptables; fi

# etcd's data is thrown away at "down", so it need not wait for the disk.
supervise etcd etcd --data-dir="$cluster/etcd" --unsafe-no-fsync --logger=zap \
	--listen-client-urls=http://127.0.0.1:12379 --advertise-client-urls=http://127.0.0.1:12379 \
	--listen-peer-urls=http://127.0.0.1:12380

supervise kube-apiserver kube-apiserver \
	--etcd-servers=http://127.0.0.1:12379 \
	--advertise-address="$CONTROL_IP" --bind-address="$CONTROL_IP" \
	--service-cluster-ip-range="$SERVICE_CIDR" \
	--tls-cert-file="$pki/apiserver.crt" --tls-private-key-file="$pki/apiserver.key" \
	--client-ca-file="$pki/ca.crt" \
	--authorization-mode=Node,RBAC --enable-admission-plugins=NodeRestriction --allow-privileged \
	--service-account-issuer=https://kubernetes.default.svc.cluster.test \
	--service-account-key-file="$pki/service-accounts.crt" \
	--service-account-signing-key-file="$pki/service-accounts.key" \
	--kubelet-certificate-authority="$pki/ca.crt" --kubelet-preferred-address-types=InternalIP \
	--kubelet-client-certificate="$pki/apiserver.crt" --kubelet-client-key="$pki/apiserver.key"

touch "$cluster/booted"

# Clients that start too early back off, which is slower than waiting here.
wait_for 120 "the API server" api_get /readyz

supervise kube-controller-manager kube-controller-manager \
	--kubeconfig="$cluster/controller-manager.kubeconfig" --leader-elect=false --secure-port=0 \
	--use-service-account-credentials --root-ca-file="$pki/ca.crt" \
	--service-account-private-key-file="$pki/service-accounts.key" \
	--cluster-signing-cert-file="$pki/ca.crt" --cluster-signing-key-file="$pki/ca.key" \
	--flex-volume-plugin-dir=/run/flexvolume
supervise kube-scheduler kube-scheduler \
	--kubeconfig="$cluster/scheduler.kubeconfig" --leader-elect=false --secure-port=0
supervise coredns coredns -conf "$cluster/etc/Corefile"
supervise volumes bash "$cluster/etc/volumes.sh" provision
supervise volumes bash "$cluster/etc/volumes.sh" reclaim
# This one makes ClusterIPs work for "minicluster run".
# It borrows a node's name because it would wait 30s for a Node of its own.
supervise kube-proxy kube-proxy --config="$cluster/etc/kube-proxy.yaml" --hostname-override=node1

exec tini-static -- sleep infinity
