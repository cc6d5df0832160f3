package adminapi

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
)

const (
	maxErrorText = 4096
	// maxReport is far more than the status of a leader of 254 members takes.
	maxReport = 1 << 20
)

// Client calls one member. The context of each call bounds its time.
type Client struct {
	// URL is the member's admin address, such as "http://127.0.0.1:8080".
	URL string
	// Token authorises changes from another host.
	Token string
	// HTTP defaults to http.DefaultClient.
	HTTP *http.Client
}

// Status returns the member's report.
func (c Client) Status(ctx context.Context) (Status, error) { return get[Status](ctx, c, PathStatus) }

// Digest returns the digest of the member's tree.
func (c Client) Digest(ctx context.Context) (Digest, error) { return get[Digest](ctx, c, PathDigest) }

// Watch calls report with the member's status now, at each change other than of its zxid, and every second.
// It returns why the stream ended.
func (c Client) Watch(ctx context.Context, report func(Status)) error {
	body, err := c.do(ctx, http.MethodGet, PathStatus+"?watch=true", nil)
	if err != nil {
		return err
	}
	defer body.Close()
	lines := bufio.NewScanner(body)
	for lines.Buffer(nil, maxReport); lines.Scan(); {
		var s Status
		if err := json.Unmarshal(lines.Bytes(), &s); err != nil {
			return fmt.Errorf("watch %s: %w", c.URL, err)
		}
		report(s)
	}
	return fmt.Errorf("watch %s: %w", c.URL, cmp.Or(lines.Err(), io.EOF))
}

// Snapshot streams an uncompressed snapshot file that holds every write acknowledged before the call.
func (c Client) Snapshot(ctx context.Context) (io.ReadCloser, Zxid, error) {
	resp, err := c.request(ctx, http.MethodGet, PathSnapshot, nil)
	if err != nil {
		return nil, 0, err
	}
	zxid, err := strconv.ParseInt(resp.Header.Get(HeaderZxid), 0, 64)
	if err != nil {
		resp.Body.Close()
		return nil, 0, fmt.Errorf("%s%s does not say its zxid: %w", c.URL, PathSnapshot, err)
	}
	return resp.Body, Zxid(zxid), nil
}

// Handoff has the leader step aside.
func (c Client) Handoff(ctx context.Context, h Handoff) error { return post(ctx, c, PathHandoff, h) }

// ChangeMembership has the leader replace the membership.
func (c Client) ChangeMembership(ctx context.Context, m MembershipChange) error {
	return post(ctx, c, PathMembership, m)
}

// CreateChroot has the leader create a path unless it exists.
func (c Client) CreateChroot(ctx context.Context, r Chroot) error {
	return post(ctx, c, PathChroots, r)
}

func get[T Status | Digest](ctx context.Context, c Client, path string) (T, error) {
	var reply T
	body, err := c.do(ctx, http.MethodGet, path, nil)
	if err != nil {
		return reply, err
	}
	defer body.Close()
	if err := json.NewDecoder(io.LimitReader(body, maxReport)).Decode(&reply); err != nil {
		return reply, fmt.Errorf("read %s%s: %w", c.URL, path, err)
	}
	return reply, nil
}

func post[T Handoff | MembershipChange | Chroot](ctx context.Context, c Client, path string, request T) error {
	encoded, err := json.Marshal(request)
	if err != nil {
		return err
	}
	body, err := c.do(ctx, http.MethodPost, path, encoded)
	if err != nil {
		return err
	}
	return body.Close()
}

func (c Client) do(ctx context.Context, method, path string, body []byte) (io.ReadCloser, error) {
	resp, err := c.request(ctx, method, path, body)
	if err != nil {
		return nil, err
	}
	return resp.Body, nil
}

func (c Client) request(ctx context.Context, method, path string, body []byte) (*http.Response, error) {
	req, err := http.NewRequestWithContext(ctx, method, c.URL+path, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	if method == http.MethodPost {
		req.Header.Set("Content-Type", "application/json")
	}
	if c.Token != "" && (method == http.MethodPost || path == PathSnapshot) {
		req.Header.Set("Authorization", "Bearer "+c.Token)
	}
	client := *cmp.Or(c.HTTP, http.DefaultClient)
	// No member redirects, and the next address would have proved nothing.
	client.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	resp, err := client.Do(req)
	if err != nil {
		return nil, err
	}
	if resp.StatusCode != http.StatusOK {
		defer resp.Body.Close()
		reason, _ := io.ReadAll(io.LimitReader(resp.Body, maxErrorText))
		return nil, fmt.Errorf("%s %s%s: %s: %s", method, c.URL, path, resp.Status, strings.TrimSpace(string(reason)))
	}
	return resp, nil
}
