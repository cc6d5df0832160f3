package v1alpha1

// Bootstrap says where a new ensemble's data comes from. An ensemble that has data already is never given any.
//
// +kubebuilder:validation:XValidation:rule="[has(self.restore), has(self.adopt), has(self.migrate)].exists_one(given, given)",message="give one of restore, adopt and migrate"
// +kubebuilder:validation:XValidation:rule="has(self.restore) == has(oldSelf.restore) && has(self.migrate) == has(oldSelf.migrate)",message="the way of moving in cannot be changed"
type Bootstrap struct {
	// Restore starts from a backup, or from a copy of a data directory.
	Restore *Restore `json:"restore,omitempty"`
	// Adopt starts from the claims of an ensemble of the same name that a chart or another operator ran.
	Adopt *Adopt `json:"adopt,omitempty"`
	// Migrate joins a running Apache ensemble and takes over its votes.
	Migrate *Migrate `json:"migrate,omitempty"`
}

// Restore names a backup or a data directory.
//
// +kubebuilder:validation:XValidation:rule="has(self.s3) != has(self.claim)",message="give one of s3 and claim"
// +kubebuilder:validation:XValidation:rule="!has(self.logClaim) || has(self.claim) && !has(self.file)",message="logClaim is for a data directory: give claim, and no file"
// +kubebuilder:validation:XValidation:rule="!has(self.sha256) || has(self.file)",message="sha256 is that of a file"
type Restore struct {
	BackupPlace `json:",inline"`

	// File is a backup's name. Without one, claim is a dataDir; if it is not, the status lists the newest backups.
	// +kubebuilder:validation:MaxLength=255
	// +kubebuilder:validation:Pattern=`^[A-Za-z0-9][-A-Za-z0-9_.]*$`
	File string `json:"file,omitempty"`

	// SHA256, if set, must be the file's. The checksums inside it are verified regardless.
	// +kubebuilder:validation:Pattern=`^[0-9a-fA-F]{64}$`
	SHA256 string `json:"sha256,omitempty"`

	// LogClaim is the dataLogDir, if the server had one.
	LogClaim *ClaimPath `json:"logClaim,omitempty"`
}

// Adopt names what ran the ensemble until now.
type Adopt struct {
	// From is Bitnami, for its chart, or Pravega, for its operator.
	// +required
	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="cannot be changed"
	From Predecessor `json:"from"`

	// Resume is for an ensemble that is created again over claims that were adopted before.
	// It says that the old servers have not run since, so that zkpeer's files are the newer.
	Resume bool `json:"resume,omitempty"`
}

// Predecessor is a way of running Apache ZooKeeper whose claims can be adopted.
//
// +kubebuilder:validation:Enum=Bitnami;Pravega
type Predecessor string

// The predecessors.
const (
	Bitnami Predecessor = "Bitnami"
	Pravega Predecessor = "Pravega"
)

// Migrate describes a live move.
type Migrate struct {
	// From is the old ensemble's connect string, without a chroot.
	// +required
	// +kubebuilder:validation:MaxLength=2048
	// +kubebuilder:validation:Pattern=`^[-A-Za-z0-9_.:\[\]]+:[0-9]+(, ?[-A-Za-z0-9_.:\[\]]+:[0-9]+)*$`
	From string `json:"from"`

	// CredentialsSecretName names a Secret with the username and password of a digest user who may reconfigure the old ensemble.
	CredentialsSecretName SecretName `json:"credentialsSecretName,omitempty"`

	// Step is Check, which changes nothing; Move, which takes over the votes; RollBack, which returns them;
	// or Finish, which drops the old members and cannot be undone.
	// +kubebuilder:default=Check
	// +kubebuilder:validation:XValidation:rule="self != 'Finish' || oldSelf in ['Move', 'Finish']",message="Finish comes after Move"
	// +kubebuilder:validation:XValidation:rule="self != 'RollBack' || oldSelf != 'Finish'",message="a move cannot be rolled back after Finish"
	Step MigrationStep `json:"step,omitempty"`
}

// MigrationStep is how far a live move is to go.
//
// +kubebuilder:validation:Enum=Check;Move;RollBack;Finish
type MigrationStep string

// The steps.
const (
	StepCheck    MigrationStep = "Check"
	StepMove     MigrationStep = "Move"
	StepRollBack MigrationStep = "RollBack"
	StepFinish   MigrationStep = "Finish"
)

// BootstrapStatus says what came of spec.bootstrap.
type BootstrapStatus struct {
	// Outcome says where the data came from. It is empty until that is over.
	Outcome string `json:"outcome,omitempty"`
	// Warnings are what the check found that does not forbid the move.
	// +listType=atomic
	Warnings []string `json:"warnings,omitempty"`
}
