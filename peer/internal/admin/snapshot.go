package admin

import (
	"context"
	"errors"
	"net/http"

	"github.com/zkensemble/zkensemble/peer/adminapi"
	"github.com/zkensemble/zkensemble/peer/internal/store"
)

var (
	errSnapshotting = errors.New("another snapshot is being taken")
	errRestore      = errors.New("nothing was restored, since this member would then serve another tree than its leader's. " +
		"Stop every member, move version-2 out of each dataDir and dataLogDir, run `zkpeer restore SNAPSHOT DATA_DIR` for each voter " +
		"(with --log-dir if it has a dataLogDir), and start them. On Kubernetes, use spec.bootstrap.restore")
)

// backUp streams a snapshot that holds every write that was acknowledged before the request.
func (s *Server) backUp(w http.ResponseWriter, r *http.Request) {
	if !s.admits(r) {
		http.Error(w, errNotAdmitted.Error(), http.StatusUnauthorized)
		return
	}
	if !s.snapshotting.CompareAndSwap(false, true) {
		http.Error(w, errSnapshotting.Error(), http.StatusTooManyRequests)
		return
	}
	defer s.snapshotting.Store(false)
	ctx, cancel := context.WithTimeout(r.Context(), patience)
	defer cancel()
	err := s.member.Sync(ctx)
	if err == nil {
		err = s.streamSnapshot(w)
	}
	if err != nil {
		http.Error(w, err.Error(), statusOf(err))
	}
}

// streamSnapshot returns an error only if it has written nothing.
func (s *Server) streamSnapshot(w http.ResponseWriter) error {
	begun := false
	err := s.member.Snapshot(func(snapshot store.Snapshot) error {
		begun = true
		w.Header()[adminapi.HeaderZxid] = []string{snapshot.Zxid().String()}
		w.Header().Set("Content-Type", "application/octet-stream")
		return store.WriteSnapshot(impatientWriter{w}, snapshot)
	})
	if err != nil && begun {
		panic(http.ErrAbortHandler) // Half a backup must not look like a whole response.
	}
	return err
}
