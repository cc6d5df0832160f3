package adminapi

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
)

func serve(t *testing.T, handler http.HandlerFunc) Client {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return Client{URL: server.URL}
}

// The operator puts a refusal's text in the status, and whoever wrote the spec chose the member's image.
func TestAMemberCannotSendItsCallerElsewhere(t *testing.T) {
	elsewhere := serve(t, func(http.ResponseWriter, *http.Request) { t.Error("the redirect was followed") })
	member := serve(t, http.RedirectHandler(elsewhere.URL, http.StatusFound).ServeHTTP)
	if err := member.CreateChroot(t.Context(), Chroot{Path: "/a"}); err == nil {
		t.Error("a redirect was taken for success")
	}
}

func TestAReportHasALimit(t *testing.T) {
	member := serve(t, func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprintf(w, "{\"membership\": %q}\n", strings.Repeat("x", 2<<20))
	})
	if _, err := member.Status(t.Context()); err == nil {
		t.Error("Status read it all")
	}
	if member.Watch(t.Context(), func(Status) { t.Error("Watch read it all") }) == nil {
		t.Error("Watch gave no reason")
	}
}
