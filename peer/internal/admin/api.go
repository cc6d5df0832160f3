package admin

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/zkensemble/zkensemble/peer/adminapi"
	"github.com/zkensemble/zkensemble/peer/internal/acl"
	"github.com/zkensemble/zkensemble/peer/internal/tree"
	"github.com/zkensemble/zkensemble/peer/internal/wire"
	"github.com/zkensemble/zkensemble/peer/quorum"
)

const (
	maxRequestSize = 1 << 20
	watchInterval  = time.Second
)

// Handler serves package adminapi's paths and the AdminServer's commands.
// A status stream lasts until its request's context ends, so the HTTP server should set no write timeout.
func (s *Server) Handler() http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("GET "+adminapi.PathLive, func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintln(w, "ok") })
	mux.HandleFunc("GET "+adminapi.PathReady, s.ready)
	mux.HandleFunc("GET "+adminapi.PathStatus, s.status)
	mux.HandleFunc("GET "+adminapi.PathDigest, func(w http.ResponseWriter, _ *http.Request) {
		writeJSON(w, http.StatusOK, s.member.Digest())
	})
	mux.HandleFunc("GET "+adminapi.PathSnapshot, s.backUp)
	mux.Handle("POST "+adminapi.PathHandoff, change(s, func(ctx context.Context, h adminapi.Handoff) error {
		return s.member.Handoff(ctx, h.To)
	}))
	mux.Handle("POST "+adminapi.PathMembership, change(s, s.changeMembership))
	mux.Handle("POST "+adminapi.PathChroots, change(s, s.createChroot))

	// The commands have a mux of their own, since admin.commandURL may be anything, even "/".
	apache := http.NewServeMux()
	apache.HandleFunc("/{$}", s.listCommands)
	apache.HandleFunc("/{name}", s.runCommand)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if err := s.forbids(r); err != nil {
			http.Error(w, err.Error(), http.StatusForbidden)
			return
		}
		prefix := s.config.Admin.CommandURL
		switch _, own := mux.Handler(r); {
		case own == "" && r.URL.Path == prefix:
			s.listCommands(w, r)
		case own == "" && strings.HasPrefix(r.URL.Path, prefix+"/"):
			http.StripPrefix(prefix, apache).ServeHTTP(w, r)
		default:
			mux.ServeHTTP(w, r)
		}
	})
}

func (s *Server) ready(w http.ResponseWriter, _ *http.Request) {
	status, _ := s.member.Status()
	if status.State != adminapi.Serving {
		w.WriteHeader(http.StatusServiceUnavailable)
	}
	fmt.Fprintln(w, status.State)
}

func (s *Server) fullStatus() (adminapi.Status, <-chan struct{}) {
	status, changed := s.member.Status()
	if s.credentials != nil {
		status.Certificate = s.credentials.Certificate()
	}
	return status, changed
}

func (s *Server) status(w http.ResponseWriter, r *http.Request) {
	if watch, _ := strconv.ParseBool(r.URL.Query().Get("watch")); !watch {
		status, _ := s.fullStatus()
		writeJSON(w, http.StatusOK, status)
		return
	}
	w.Header().Set("Content-Type", "application/x-ndjson")
	lines, ticker := json.NewEncoder(impatientWriter{w}), time.NewTicker(watchInterval)
	defer ticker.Stop()
	for {
		status, changed := s.fullStatus()
		if lines.Encode(status) != nil || http.NewResponseController(w).Flush() != nil {
			return
		}
		select {
		case <-changed:
		case <-ticker.C:
		case <-r.Context().Done():
			return
		}
	}
}

// change serves a request that changes the ensemble.
func change[T adminapi.Handoff | adminapi.MembershipChange | adminapi.Chroot](s *Server, do func(context.Context, T) error) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if !s.admits(r) {
			http.Error(w, errNotAdmitted.Error(), http.StatusUnauthorized)
			return
		}
		var request T
		body := json.NewDecoder(http.MaxBytesReader(w, r.Body, maxRequestSize))
		body.DisallowUnknownFields() // A misspelt "acl" must not make a chroot that is open to all.
		err := body.Decode(&request)
		if err != nil {
			err = fmt.Errorf("%w: the body must be one JSON object: %w", ErrInvalid, err)
		} else if err = do(r.Context(), request); err == nil {
			writeJSON(w, http.StatusOK, object{})
			return
		}
		http.Error(w, err.Error(), statusOf(err))
	}
}

func statusOf(err error) int {
	switch {
	case errors.Is(err, ErrInvalid):
		return http.StatusBadRequest
	case errors.Is(err, ErrConflict):
		return http.StatusConflict
	default:
		return http.StatusServiceUnavailable
	}
}

func (s *Server) changeMembership(ctx context.Context, c adminapi.MembershipChange) error {
	if !s.config.ReconfigEnabled {
		return fmt.Errorf("%w: changing the membership needs reconfigEnabled=true", ErrConflict)
	}
	next, err := quorum.Parse(strings.Join(c.Servers, "\n"))
	if err != nil {
		return fmt.Errorf("%w: %w", ErrInvalid, err)
	}
	return s.member.ChangeMembership(ctx, next, c.From)
}

func (s *Server) createChroot(ctx context.Context, c adminapi.Chroot) error {
	if !tree.IsValidPath([]byte(c.Path)) || strings.HasPrefix(c.Path+"/", "/zookeeper/") {
		return fmt.Errorf("%w: %q is not a path that a chroot can have", ErrInvalid, c.Path)
	}
	if len(c.ACL) == 0 {
		return s.member.CreateChroot(ctx, c.Path, acl.Everyone(wire.PermAll))
	}
	grants := make([]wire.Grant, len(c.ACL))
	for i, entry := range c.ACL {
		perms, ok := wire.ParsePerms(entry.Permissions)
		if !ok {
			return fmt.Errorf("%w: acl[%d]: permissions %q are not letters out of cdrwa", ErrInvalid, i, entry.Permissions)
		}
		grants[i] = wire.Grant{Perms: perms, Scheme: []byte(entry.Scheme), ID: []byte(entry.ID)}
		// The id is not quoted, since a malformed one may be a password.
		if _, code := acl.Resolve(nil, wire.NewACL(grants[i]), nil, maxRequestSize); code != wire.OK {
			return fmt.Errorf("%w: acl[%d]: the scheme %q is unknown, or the id is not in its form", ErrInvalid, i, entry.Scheme)
		}
	}
	return s.member.CreateChroot(ctx, c.Path, wire.NewACL(grants...))
}

func writeJSON[T object | adminapi.Status | adminapi.Digest](w http.ResponseWriter, status int, body T) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	out := json.NewEncoder(impatientWriter{w})
	out.SetIndent("", "  ")
	_ = out.Encode(body) // It fails only if the caller has left.
}

// An impatientWriter gives up on a caller who stops reading.
type impatientWriter struct{ w http.ResponseWriter }

func (i impatientWriter) Write(p []byte) (int, error) {
	_ = http.NewResponseController(i.w).SetWriteDeadline(time.Now().Add(patience))
	return i.w.Write(p)
}
