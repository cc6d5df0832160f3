package v1alpha1

import (
	"encoding/json"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
)

// ZKEnsemble is a ZooKeeper ensemble. With an empty spec it is three durable voters.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:shortName=zke
// +kubebuilder:subresource:status
// +kubebuilder:subresource:scale:specpath=.spec.replicas,statuspath=.status.replicas,selectorpath=.status.selector
// +kubebuilder:printcolumn:name=Ready,type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name=Voters,type=integer,JSONPath=.status.readyReplicas
// +kubebuilder:printcolumn:name=Leader,type=string,JSONPath=.status.leader
// +kubebuilder:printcolumn:name=Epoch,type=integer,JSONPath=.status.epoch
// +kubebuilder:printcolumn:name=Reason,type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].reason`
// +kubebuilder:printcolumn:name=Age,type=date,JSONPath=.metadata.creationTimestamp
// +kubebuilder:printcolumn:name="Clients From",type=string,priority=1,JSONPath=.status.clientsFrom
// +kubebuilder:printcolumn:name=Message,type=string,priority=1,JSONPath=`.status.conditions[?(@.type=="Ready")].message`
// +kubebuilder:validation:XValidation:rule="size(self.metadata.name) <= 43",message="the name must have at most 43 characters, to fit in the labels of its pods"
// +kubebuilder:validation:XValidation:rule="self.metadata.name.matches('^[a-z][-a-z0-9]*$')",message="the name must be a valid Service name: a letter, then lower-case letters, digits and hyphens"
// +kubebuilder:validation:XValidation:rule="!self.metadata.name.endsWith('-observer') && !self.metadata.name.endsWith('-peers')",message="the name must not end in -observer or -peers, which another ensemble's objects may use"
// +kubebuilder:validation:XValidation:rule="!oldSelf.?spec.?bootstrap.?migrate.hasValue() || self.?spec.?bootstrap.hasValue() || oldSelf.?status.?bootstrap.?outcome.hasValue()",message="spec.bootstrap.migrate must stay until the move has finished, which status.bootstrap.outcome tells"
// +kubebuilder:validation:XValidation:rule="!oldSelf.?status.?bootstrap.?outcome.hasValue() || self.?spec.?bootstrap.?migrate.?step.orValue('Check') != 'RollBack' || oldSelf.?spec.?bootstrap.?migrate.?step.orValue('Check') == 'RollBack'",message="the move is over, and cannot be rolled back"
type ZKEnsemble struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// +kubebuilder:default={}
	Spec ZKEnsembleSpec `json:"spec,omitzero"`
	// +kubebuilder:default={"observedGeneration":-1}
	Status ZKEnsembleStatus `json:"status,omitzero"`
}

// ZKEnsembleList is a list of ensembles.
//
// +kubebuilder:object:root=true
type ZKEnsembleList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []ZKEnsemble `json:"items"`
}

// ZKEnsembleSpec is the ensemble that is wanted. Every field is optional.
//
// +kubebuilder:validation:Optional
// +kubebuilder:validation:XValidation:rule="!has(self.observers) || self.firstID + 99 + self.observers <= 254",message="observers take ids from firstID + 100, and the highest id is 254"
// +kubebuilder:validation:XValidation:rule="!has(self.auth) || !has(self.auth.required) || !self.auth.required || has(self.auth.usersSecretName) || has(self.auth.jaasSecretName) || (has(self.tls) && self.tls.clientCertificates != 'None')",message="auth.required would refuse every client; give auth.usersSecretName, auth.jaasSecretName or tls.clientCertificates"
// +kubebuilder:validation:XValidation:rule="!has(self.bootstrap) || has(oldSelf.bootstrap)",message="bootstrap is for a new ensemble; create another"
// +kubebuilder:validation:XValidation:rule="(has(self.bootstrap) && has(self.bootstrap.adopt)) == (has(oldSelf.bootstrap) && has(oldSelf.bootstrap.adopt))",message="bootstrap.adopt cannot be added or removed: it says where the files are, and names Services"
type ZKEnsembleSpec struct {
	// Replicas is the number of voters.
	// +kubebuilder:default=3
	// +kubebuilder:validation:XValidation:rule="self in [1, 3, 5, 7]",message="must be 1, 3, 5 or 7; to stop all pods, set hibernated"
	Replicas int32 `json:"replicas,omitempty"`

	// Observers is the number of members that serve clients, through a Service of their own, and do not vote.
	// +kubebuilder:validation:Minimum=0
	Observers int32 `json:"observers,omitempty"`

	// FirstID is the myid of the first voter. The first observer's is 100 higher.
	// +kubebuilder:default=1
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=248
	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="cannot be changed: a member keeps its id for life"
	FirstID int32 `json:"firstID,omitempty"`

	// Image is the zkpeer image. By default it is that of the operator that created the ensemble.
	// +kubebuilder:validation:Pattern=`^\S*$`
	Image string `json:"image,omitempty"`

	// Resources are those of each member. By default it requests 100m of CPU and 256Mi of memory, and has no limits.
	Resources Resources `json:"resources,omitzero"`

	// Storage describes each member's volumes.
	// +kubebuilder:default={}
	Storage Storage `json:"storage,omitzero"`

	// Config holds zoo.cfg keys. Those that the operator owns are refused.
	// +kubebuilder:validation:MaxProperties=128
	// +kubebuilder:validation:XValidation:rule="self.all(k, k.matches('^[A-Za-z0-9_.-]+$'))",message="a key holds only letters, digits, dots, hyphens and underscores"
	// +kubebuilder:validation:XValidation:rule="!self.exists(k, k.matches('^(zookeeper[.])*((server|group|weight)[.].*|dataDir|dataLogDir|dynamicConfigFile|clientPort|clientPortAddress|peerType|standaloneEnabled|reconfigEnabled|membershipInDataDir|quorumListenOnAllIPs|leaderServes|foundEnsemble|ensembleIdFile|ensembleSecretFile|admin[.](enableServer|serverAddress|serverPort))$'))",message="the operator owns the membership, directories, ports and identity: remove any of server.N, group.N, weight.N, dataDir, dataLogDir, dynamicConfigFile, clientPort, clientPortAddress, peerType, standaloneEnabled, reconfigEnabled, membershipInDataDir, quorumListenOnAllIPs, leaderServes, foundEnsemble, ensembleIdFile, ensembleSecretFile, admin.enableServer, admin.serverAddress and admin.serverPort"
	// +kubebuilder:validation:XValidation:rule="!self.exists(k, k.matches('^(zookeeper[.])*(sslQuorum|sessionPasswords|ssl[.]quorum[.].*|(admin[.]|client[.])?portUnification|admin[.](operatorOnly|forceHttps|needClientAuth|tokenFile))$'))",message="the operator secures the members' links and the admin port: remove any of sslQuorum, sessionPasswords, ssl.quorum.*, portUnification, client.portUnification, admin.portUnification, admin.operatorOnly, admin.forceHttps, admin.needClientAuth and admin.tokenFile"
	// +kubebuilder:validation:XValidation:rule="!self.exists(k, k.matches('^(zookeeper[.])*(secureClientPort.*|ssl[.](clientAuth|(key|trust)Store[.].*)|sasl[.]usersDir|java[.]security[.]auth[.]login[.]config|superUser|enforce[.]auth[.].*)$'))",message="use spec.tls and spec.auth in place of secureClientPort, ssl.clientAuth, ssl.keyStore.*, ssl.trustStore.*, sasl.usersDir, java.security.auth.login.config, superUser and enforce.auth.*"
	Config map[string]ConfigValue `json:"config,omitempty"`

	// PodTemplate is merged over the operator's pod template, as by kubectl patch. The member's container is named zkpeer.
	// +kubebuilder:pruning:PreserveUnknownFields
	PodTemplate *runtime.RawExtension `json:"podTemplate,omitempty"`

	// Service shapes the Services that clients use.
	Service Service `json:"service,omitzero"`

	// NetworkPolicy admits clients from the ensemble's namespace, and from no other unless it says so.
	NetworkPolicy NetworkPolicy `json:"networkPolicy,omitzero"`

	// TLS, even if empty, serves clients over TLS.
	TLS *TLS `json:"tls,omitempty"`

	// Auth says who clients can prove to be, and whether they must.
	Auth Auth `json:"auth,omitzero"`

	// Chroots are nodes that the operator creates, with their ancestors. It never changes or deletes a node.
	// +listType=map
	// +listMapKey=path
	// +kubebuilder:validation:MaxItems=128
	Chroots []Chroot `json:"chroots,omitempty"`

	// Monitoring, even if empty, makes a PodMonitor, once the Prometheus operator's CRD exists.
	Monitoring *Monitoring `json:"monitoring,omitempty"`

	// Backup says where backups go, and when they are taken.
	Backup *Backup `json:"backup,omitempty"`

	// Bootstrap gives a new ensemble the data of a backup or of another ensemble.
	Bootstrap *Bootstrap `json:"bootstrap,omitempty"`

	// Paused stops the operator from changing anything. It still reports, renews certificates and takes backups.
	Paused bool `json:"paused,omitempty"`

	// Hibernated removes every pod and keeps the data.
	Hibernated bool `json:"hibernated,omitempty"`
}

// Resources are a container's. Kubernetes' own schema admits quantities that its parser does not,
// and one ensemble that cannot be decoded would stop the operator from listing any.
type Resources struct {
	// +kubebuilder:validation:MaxProperties=8
	// +kubebuilder:validation:XValidation:rule="self.all(k, isQuantity(string(self[k])))",message="each must be a quantity, as in 500m or 2Gi"
	Limits corev1.ResourceList `json:"limits,omitempty"`

	// +kubebuilder:validation:MaxProperties=8
	// +kubebuilder:validation:XValidation:rule="self.all(k, isQuantity(string(self[k])))",message="each must be a quantity, as in 500m or 2Gi"
	Requests corev1.ResourceList `json:"requests,omitempty"`
}

// ConfigValue is the value of a zoo.cfg key, written as a string or an integer.
//
// +kubebuilder:validation:XIntOrString
// +kubebuilder:validation:Type=""
type ConfigValue string

// UnmarshalJSON keeps an integer's digits, however many.
func (v *ConfigValue) UnmarshalJSON(data []byte) error {
	if data[0] == '"' {
		return json.Unmarshal(data, (*string)(v))
	}
	return json.Unmarshal(data, (*json.Number)(v))
}

// Retention says what becomes of claims that no member needs.
//
// +kubebuilder:validation:Enum=Retain;Delete
type Retention string

// The kinds of retention.
const (
	Retain Retention = "Retain"
	Delete Retention = "Delete"
)

// Storage describes each member's volumes.
//
// +kubebuilder:validation:XValidation:rule="has(self.log) == has(oldSelf.log)",message="a log volume cannot be added or removed"
type Storage struct {
	Volume `json:",inline"`

	// Log puts the transaction log on a volume of its own.
	Log *Volume `json:"log,omitempty"`

	// WhenDeleted says what becomes of the claims when the ensemble is deleted.
	// +kubebuilder:default=Retain
	WhenDeleted Retention `json:"whenDeleted,omitempty"`

	// WhenScaled says what becomes of the claims of members that have been scaled away.
	// +kubebuilder:default=Retain
	WhenScaled Retention `json:"whenScaled,omitempty"`
}

// Volume describes one claim of each member.
//
// +kubebuilder:validation:XValidation:rule="has(self.storageClassName) == has(oldSelf.storageClassName) && (!has(self.storageClassName) || self.storageClassName == oldSelf.storageClassName)",message="storageClassName cannot be changed"
type Volume struct {
	// Size can grow, and cannot shrink.
	// +kubebuilder:default="10Gi"
	// +kubebuilder:validation:XValidation:rule="quantity(string(self)).isGreaterThan(quantity('1Mi'))",message="must be more than 1Mi; give a unit, as in 10Gi"
	// +kubebuilder:validation:XValidation:rule="!quantity(string(self)).isLessThan(quantity(string(oldSelf)))",message="a volume cannot shrink"
	Size resource.Quantity `json:"size,omitzero"`

	// StorageClassName is the cluster's default class if unset.
	// +kubebuilder:validation:MaxLength=253
	StorageClassName *string `json:"storageClassName,omitempty"`
}

// Service shapes the Services that clients use.
type Service struct {
	// Type is ClusterIP if unset.
	// +kubebuilder:validation:Enum=ClusterIP;NodePort;LoadBalancer
	Type corev1.ServiceType `json:"type,omitempty"`

	// Annotations are added to the Services.
	Annotations map[string]string `json:"annotations,omitempty"`
}

// Chroot is a persistent node that an application needs before it starts.
type Chroot struct {
	// Path is absolute, as in /clickhouse.
	// +required
	// +kubebuilder:validation:MaxLength=1024
	// +kubebuilder:validation:XValidation:rule="self.matches('^(/[^/]+)+$') && !self.matches('/[.][.]?(/|$)|^/zookeeper(/|$)')",message="must be an absolute path outside /zookeeper, with no empty, . or .. part and no final slash"
	Path string `json:"path"`

	// ACL is given to the node when it is created. If empty, the node is open to all.
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=32
	ACL []ACL `json:"acl,omitempty"`
}

// ACL grants permissions to one identity.
type ACL struct {
	// +required
	// +kubebuilder:validation:Enum=world;digest;ip;x509;sasl
	Scheme string `json:"scheme"`

	// ID is the identity as zkCli's getAcl prints it: for digest, the user and the hash, never the password.
	// +required
	// +kubebuilder:validation:MinLength=1
	ID string `json:"id"`

	// Permissions are letters out of cdrwa.
	// +required
	// +kubebuilder:validation:Pattern=`^[cdrwa]{1,5}$`
	Permissions string `json:"permissions"`
}
