package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// ZKBackup is one backup of an ensemble. To delete it deletes no file.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:shortName=zkb
// +kubebuilder:subresource:status
// +kubebuilder:printcolumn:name=Ensemble,type=string,JSONPath=.spec.ensemble
// +kubebuilder:printcolumn:name=Phase,type=string,JSONPath=.status.phase
// +kubebuilder:printcolumn:name=File,type=string,JSONPath=.status.file
// +kubebuilder:printcolumn:name=Age,type=date,JSONPath=.metadata.creationTimestamp
// +kubebuilder:printcolumn:name=Message,type=string,priority=1,JSONPath=.status.message
// +kubebuilder:validation:XValidation:rule="size(self.metadata.name) <= 128",message="the name must have at most 128 characters, to fit in the name of its file"
type ZKBackup struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// +required
	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="cannot be changed; create another ZKBackup"
	Spec ZKBackupSpec `json:"spec"`
	// +kubebuilder:default={"phase":"Pending","message":"waiting for the operator to find the ensemble"}
	Status ZKBackupStatus `json:"status,omitzero"`
}

// ZKBackupList is a list of backups.
//
// +kubebuilder:object:root=true
type ZKBackupList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []ZKBackup `json:"items"`
}

// ZKBackupSpec says what to back up, and where to. With neither s3 nor claim, the place is that of the ensemble's spec.backup.
//
// +kubebuilder:validation:XValidation:rule="!has(self.s3) || !has(self.claim)",message="give s3 or claim, not both"
type ZKBackupSpec struct {
	// Ensemble names a ZKEnsemble in the same namespace.
	// +required
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=43
	Ensemble string `json:"ensemble"`

	BackupPlace `json:",inline"`
}

// ZKBackupStatus says how a backup went. The fields that describe its file are set once it has succeeded.
type ZKBackupStatus struct {
	// Phase is Pending, Running, Succeeded or Failed.
	Phase Phase `json:"phase,omitempty"`
	// Message says what is awaited, or what went wrong.
	Message string `json:"message,omitempty"`
	// CompletionTime is when it succeeded or failed.
	CompletionTime *metav1.Time `json:"completionTime,omitempty"`
	// Location is the bucket and prefix, or the claim and path, that hold the file.
	Location string `json:"location,omitempty"`
	// File is the name to give a restore.
	File string `json:"file,omitempty"`
	// Zxid is the last transaction that the backup holds.
	Zxid string `json:"zxid,omitempty"`
	// Size is that of the file, in bytes.
	Size int64 `json:"size,omitempty"`
	// SHA256 is the checksum of the file.
	SHA256 string `json:"sha256,omitempty"`
}

// Phase is how far a backup or a recovery has got.
type Phase string

// The phases.
const (
	PhasePending   Phase = "Pending"
	PhaseRunning   Phase = "Running"
	PhaseSucceeded Phase = "Succeeded"
	PhaseFailed    Phase = "Failed"
)

// Final reports whether the phase will never change.
func (p Phase) Final() bool { return p == PhaseSucceeded || p == PhaseFailed }

// BackupPlace is where backups are kept.
type BackupPlace struct {
	// S3 is a bucket of any S3-compatible service.
	S3 *S3 `json:"s3,omitempty"`
	// Claim is a directory on a claim that you have made.
	Claim *ClaimPath `json:"claim,omitempty"`
}

// S3 is a bucket, and the way in to it.
//
// +kubebuilder:validation:XValidation:rule="has(self.credentialsSecretName) != has(self.serviceAccountName)",message="give credentialsSecretName, or the serviceAccountName of a workload identity"
type S3 struct {
	// Bucket must exist.
	// +required
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:Pattern=`^[a-z0-9][-a-z0-9.]+[a-z0-9]$`
	Bucket string `json:"bucket"`

	// Prefix is the folder in the bucket.
	Prefix Path `json:"prefix,omitempty"`

	// Endpoint is the service's URL, with no path. By default it is Amazon's.
	// +kubebuilder:validation:MaxLength=270
	// +kubebuilder:validation:Pattern=`^https?://[-A-Za-z0-9_.:\[\]]+/?$`
	Endpoint string `json:"endpoint,omitempty"`

	// Region is asked of the service if unset.
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:Pattern=`^[-A-Za-z0-9_]*$`
	Region string `json:"region,omitempty"`

	// CredentialsSecretName names a Secret with AWS_ACCESS_KEY_ID, AWS_SECRET_ACCESS_KEY and, optionally, AWS_SESSION_TOKEN.
	CredentialsSecretName SecretName `json:"credentialsSecretName,omitempty"`

	// ServiceAccountName names an account to which the cluster gives an AWS identity, by IRSA or EKS Pod Identity.
	// +kubebuilder:validation:MaxLength=253
	ServiceAccountName string `json:"serviceAccountName,omitempty"`

	// CASecretName names a Secret whose ca.crt vouches for the endpoint, in place of the public CAs.
	CASecretName SecretName `json:"caSecretName,omitempty"`
}

// ClaimPath is a directory on a claim in the ensemble's namespace.
type ClaimPath struct {
	// Name is that of the PersistentVolumeClaim.
	// +required
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=253
	Name string `json:"name"`

	// Path is the directory on it. By default it is the root.
	Path Path `json:"path,omitempty"`
}

// Path is a path below the root of a bucket or a claim.
//
// +kubebuilder:validation:MaxLength=512
// +kubebuilder:validation:Pattern=`^/?([-A-Za-z0-9_=][-A-Za-z0-9_=.]*(/|$))*$`
type Path string

// Backup says where an ensemble's backups go, and when they are taken.
//
// +kubebuilder:validation:XValidation:rule="has(self.s3) != has(self.claim)",message="give one of s3 and claim"
type Backup struct {
	// Schedule is a cron expression in UTC, such as "17 * * * *" or "@daily". Without one, only a ZKBackup takes a backup.
	// +kubebuilder:validation:MaxLength=128
	// +kubebuilder:validation:Pattern=`^[^=]*$`
	Schedule string `json:"schedule,omitempty"`

	// Keep is how many scheduled backups are kept. An older one is deleted only after a new one has been read back.
	// +kubebuilder:default=7
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=1000
	Keep int32 `json:"keep,omitempty"`

	BackupPlace `json:",inline"`
}

// BackupStatus sums up an ensemble's backups, scheduled or not.
type BackupStatus struct {
	// LastSuccess is the newest backup that succeeded.
	LastSuccess *BackupOutcome `json:"lastSuccess,omitempty"`
	// LastFailure is the newest backup that failed.
	LastFailure *BackupOutcome `json:"lastFailure,omitempty"`
	// LastScheduleTime is when the schedule last began a backup.
	LastScheduleTime *metav1.Time `json:"lastScheduleTime,omitempty"`
	// NextScheduleTime is when it is next due to.
	NextScheduleTime *metav1.Time `json:"nextScheduleTime,omitempty"`
}

// BackupOutcome is the end of one backup.
type BackupOutcome struct {
	// Name is that of the ZKBackup.
	Name string `json:"name"`
	// Time is when it ended.
	Time metav1.Time `json:"time"`
	// File is set if it succeeded.
	File string `json:"file,omitempty"`
	// Message is set if it failed.
	Message string `json:"message,omitempty"`
}
