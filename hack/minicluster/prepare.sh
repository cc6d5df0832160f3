# shellcheck shell=bash disable=SC2154 # lib.sh and minicluster set the variables
# What happens before anything starts: programs, certificates, built-in images.

K8S_PACKAGES=(kubernetes-server=1.34.3 kubernetes-client=1.34.3 etcd=3.4.16)
DNS_PACKAGES=(coredns=1.8.4)
RUNTIME_PACKAGES=(containerd runc containernetworking-plugins busybox-static tini)

# install_once NAME INSTALLER PACKAGE... fills $home/NAME, unless a finished
# install of the same packages is already there.
install_once() (
	local dir=$home/$1 installer=$2
	shift 2
	exec 8>"$dir.lock"
	flock 8
	[[ -e $dir/.installed && $(<"$dir/.installed") == "$*" ]] && return
	say "installing $*"
	rm -rf "$dir"
	"$installer" "$dir" "$@" >&2
	echo "$*" >"$dir/.installed"
)

from_conda() {
	command -v micromamba >/dev/null || die "micromamba is not on PATH"
	micromamba create --quiet --yes --prefix "$1" -c conda-forge "${@:2}"
}

# Unpacks rather than installs, so no service is registered or started and an
# existing Docker or containerd is left alone.
from_debian() {
	local deb
	mkdir -p "$1"
	cd "$1" || return
	"$support/../apt-get" download "${@:2}"
	for deb in *.deb; do
		dpkg-deb --extract "$deb" .
		rm "$deb"
	done
}

install_all() {
	local need missing=()
	install_once k8s from_conda "${K8S_PACKAGES[@]}"
	install_once dns from_conda "${DNS_PACKAGES[@]}"
	install_once runtime from_debian "${RUNTIME_PACKAGES[@]}"
	for need in nft:nftables ip:iproute2 openssl:openssl curl:curl; do
		PATH=$INNER_PATH type -P "${need%:*}" >/dev/null || missing+=("${need#*:}")
	done
	if ((${#missing[@]})); then
		"$support/../apt-get" install "${missing[@]}"
	fi
}

# new_cert NAME SUBJECT [OPENSSL_OPTION...] writes pki/NAME.crt and pki/NAME.key.
new_cert() {
	local output
	output=$(openssl req -x509 -config /dev/null -days 365 -nodes -newkey ec -pkeyopt ec_paramgen_curve:P-256 \
		-keyout "$cluster/pki/$1.key" -out "$cluster/pki/$1.crt" -subj "$2" "${@:3}" 2>&1) || die "$output"
}

# new_identity NAME SUBJECT [SANS] writes a certificate and NAME.kubeconfig.
new_identity() {
	local pki=$cluster/pki
	new_cert "$1" "$2" -CA "$pki/ca.crt" -CAkey "$pki/ca.key" \
		-addext extendedKeyUsage=clientAuth,serverAuth ${3:+-addext "subjectAltName=$3"}
	cat >"$cluster/$1.kubeconfig" <<-END
		apiVersion: v1
		kind: Config
		current-context: minicluster
		contexts: [{name: minicluster, context: {cluster: minicluster, user: $1}}]
		clusters:
		- name: minicluster
		  cluster:
		    server: https://$CONTROL_IP:6443
		    certificate-authority-data: $(base64 -w0 "$pki/ca.crt")
		users:
		- name: $1
		  user:
		    client-certificate-data: $(base64 -w0 "$pki/$1.crt")
		    client-key-data: $(base64 -w0 "$pki/$1.key")
	END
}

create_identities() {
	local n sans=IP:$CONTROL_IP,IP:$API_SERVICE_IP
	sans+=$(printf ',DNS:kubernetes%s' '' .default .default.svc .default.svc.cluster.test)
	mkdir "$cluster/pki"
	new_cert ca /CN=minicluster -addext basicConstraints=critical,CA:TRUE -addext keyUsage=keyCertSign
	new_cert service-accounts /CN=service-accounts
	new_identity apiserver /O=system:masters/CN=kube-apiserver "$sans"
	new_identity admin /O=system:masters/CN=admin
	new_identity controller-manager /CN=system:kube-controller-manager
	new_identity scheduler /CN=system:kube-scheduler
	new_identity kube-proxy /CN=system:kube-proxy
	for n in $(seq "$NODES"); do
		new_identity "node$n" "/O=system:nodes/CN=system:node:node$n" "IP:$(node_ip "$n"),DNS:node$n"
	done
}

# Writes one docker-archive with two images that share a layer: the pod
# sandbox, and a shell for tests and debugging.
build_images() {
	local work=$cluster/images layer
	mkdir -p "$work"/root/{bin,etc}
	mkdir -m 1777 "$work/root/tmp"
	cp "$(find "$home/runtime" -type f -path '*/bin/busybox')" "$work/root/bin/busybox"
	cp "$home/runtime/usr/bin/tini-static" "$work/root/bin/tini"
	chroot "$work/root" /bin/busybox --install -s /bin
	tar -C "$work/root" -cf "$work/layer.tar" --mode=a+rX .
	layer=$(sha256sum "$work/layer.tar" | cut -d' ' -f1)

	image_config "$layer" '"User": "65535:65535", "Cmd": ["tini", "--", "sleep", "inf"]' >"$work/pause.json"
	image_config "$layer" '"Cmd": ["sh"]' >"$work/busybox.json"
	cat >"$work/manifest.json" <<-END
		[{"Config": "pause.json", "RepoTags": ["localhost/pause:1"], "Layers": ["layer.tar"]},
		 {"Config": "busybox.json", "RepoTags": ["localhost/busybox:1"], "Layers": ["layer.tar"]}]
	END
	tar -C "$work" -cf "$1" manifest.json pause.json busybox.json layer.tar
	rm -r "$work"
}

image_config() {
	cat <<-END
		{"os": "linux", "architecture": "$(dpkg --print-architecture)",
		 "config": {"Env": ["PATH=/bin"], $2},
		 "rootfs": {"type": "layers", "diff_ids": ["sha256:$1"]}}
	END
}

prepare_cluster() {
	local n
	mkdir -m 700 "$cluster"
	# A copy, so that a running cluster does not depend on this checkout.
	cp -r "$support" "$cluster/etc"
	create_identities
	build_images "$cluster/builtin.tar"
	for n in $(seq "$NODES"); do
		mkdir -p "$cluster/node$n"/{inbox,lib,log}
		ln "$cluster/builtin.tar" "$cluster/node$n/inbox/0.tar"
	done
}
