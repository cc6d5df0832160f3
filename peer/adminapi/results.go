package adminapi

// These are what zkpeer's one-off commands write to the file of --report.

// Saved describes a backup that has been stored and read back.
type Saved struct {
	File   string `json:"file"`
	Zxid   Zxid   `json:"zxid"`
	Size   int64  `json:"size"`
	SHA256 string `json:"sha256"`
	// Warnings say why older backups could not be deleted.
	Warnings []string `json:"warnings,omitempty"`
}

// Restored describes the history that a data directory has been given.
type Restored struct {
	Zxid     Zxid     `json:"zxid"`
	Nodes    int      `json:"nodes"`
	Warnings []string `json:"warnings,omitempty"`
}

// Checked describes an ensemble that nothing keeps from being moved.
type Checked struct {
	// Membership is in the form that quorum.Parse reads. It is set only for a live move.
	Membership string `json:"membership,omitempty"`
	// MaxBuffer is the ensemble's jute.maxbuffer.
	MaxBuffer int      `json:"maxBuffer"`
	Warnings  []string `json:"warnings,omitempty"`
}
