package v1alpha1

import networkingv1 "k8s.io/api/networking/v1"

// TLS serves clients over TLS, on port 2281. Members use it among themselves regardless.
//
// +kubebuilder:validation:Optional
// +kubebuilder:validation:XValidation:rule="self.clientCertificates == 'None' || has(self.clientCASecretName) || has(self.secretName)",message="clientCertificates needs clientCASecretName, or a secretName whose Secret has ca.crt"
// +kubebuilder:validation:XValidation:rule="self.clientCertificates != 'None' || !has(self.clientCASecretName)",message="clientCASecretName would have no effect; set clientCertificates to Optional or Required"
// +kubebuilder:validation:XValidation:rule="!has(self.secretName) || !has(self.dnsNames)",message="dnsNames are for the operator's certificates; put them in the certificate of secretName instead"
type TLS struct {
	// Only closes the plaintext port, 2181.
	Only bool `json:"only,omitempty"`

	// SecretName names a Secret with tls.crt, tls.key and, optionally, ca.crt. If unset, the operator issues the certificates.
	SecretName SecretName `json:"secretName,omitempty"`

	// DNSNames are added to the certificates that the operator issues, for clients that come by another name than the Service's.
	// +listType=set
	// +kubebuilder:validation:MaxItems=16
	// +kubebuilder:validation:items:MaxLength=253
	// +kubebuilder:validation:items:Pattern=`^(\*\.)?([a-z0-9]([-a-z0-9]*[a-z0-9])?\.)*[a-z]([-a-z0-9]*[a-z0-9])?$`
	DNSNames []string `json:"dnsNames,omitempty"`

	// ClientCertificates says whether clients on the TLS port may, or must, show a certificate. Its subject is their x509 identity.
	// +kubebuilder:default=None
	ClientCertificates ClientCertificates `json:"clientCertificates,omitempty"`

	// ClientCASecretName names a Secret whose ca.crt vouches for clients. By default it is secretName.
	ClientCASecretName SecretName `json:"clientCASecretName,omitempty"`
}

// ClientCertificates says whether clients show certificates.
//
// +kubebuilder:validation:Enum=None;Optional;Required
type ClientCertificates string

// The choices.
const (
	ClientCertificatesNone     ClientCertificates = "None"
	ClientCertificatesOptional ClientCertificates = "Optional"
	ClientCertificatesRequired ClientCertificates = "Required"
)

// Auth says who clients can prove to be, and whether they must.
//
// +kubebuilder:validation:Optional
// +kubebuilder:validation:XValidation:rule="!has(self.usersSecretName) || !has(self.jaasSecretName)",message="give usersSecretName or jaasSecretName, not both"
// +kubebuilder:validation:XValidation:rule="!has(self.superUser) || has(self.usersSecretName) || has(self.jaasSecretName)",message="superUser is a SASL user, so it needs usersSecretName or jaasSecretName"
type Auth struct {
	// UsersSecretName names a Secret of SASL DIGEST-MD5 users: each key is a name, and its value the password.
	UsersSecretName SecretName `json:"usersSecretName,omitempty"`

	// JAASSecretName names a Secret whose jaas.conf lists the users in its Server section, as for Apache.
	JAASSecretName SecretName `json:"jaasSecretName,omitempty"`

	// SuperUser is the SASL user to whom no ACL applies.
	// +kubebuilder:validation:MinLength=1
	SuperUser string `json:"superUser,omitempty"`

	// Required refuses clients that have neither logged in by SASL nor shown a certificate.
	Required bool `json:"required,omitempty"`
}

// SecretName names a Secret in the ensemble's namespace.
//
// +kubebuilder:validation:MaxLength=253
// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$`
type SecretName string

// NetworkPolicy says who can reach the members. It has effect only if the cluster's network enforces such policies.
//
// +kubebuilder:validation:Optional
type NetworkPolicy struct {
	// Disabled leaves the members open to any pod, unless another policy selects them.
	Disabled bool `json:"disabled,omitempty"`

	// AllowFrom admits clients from beyond the ensemble's namespace.
	// +listType=atomic
	AllowFrom []networkingv1.NetworkPolicyPeer `json:"allowFrom,omitempty"`

	// MetricsFrom admits scrapers from beyond the ensemble's namespace. By default it is the namespace named monitoring.
	// +listType=atomic
	MetricsFrom []networkingv1.NetworkPolicyPeer `json:"metricsFrom,omitempty"`
}
