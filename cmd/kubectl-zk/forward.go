package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"strconv"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/tools/portforward"
	"k8s.io/client-go/transport/spdy"
	"k8s.io/streaming/pkg/httpstream"

	"github.com/zkensemble/zkensemble/controllers/render"
	"github.com/zkensemble/zkensemble/peer/adminapi"
)

// memberTimeout is how long to wait for a pod, whose node may be down.
const memberTimeout = 5 * time.Second

// forward connects to a pod's port through the API server, as kubectl port-forward does.
// It opens no local port, which other users of this machine could reach. The connection ends with ctx.
func (p *plugin) forward(ctx context.Context, pod string, port int) (net.Conn, error) {
	local, remote := net.Pipe()
	t := &tunnel{Conn: local}
	ready := make(chan error, 1)
	go func() { // The library's dial cannot be cancelled.
		defer remote.Close()
		t.carry(p, pod, port, remote, ready)
	}()
	var err error
	select {
	case err = <-ready:
	case <-ctx.Done():
		err = ctx.Err()
	case <-time.After(memberTimeout):
		err = fmt.Errorf("no answer within %v", memberTimeout)
	}
	if err != nil {
		local.Close()
		return nil, fmt.Errorf("forward to %s: %w", pod, err)
	}
	context.AfterFunc(ctx, func() { local.Close() })
	return t, nil
}

// tunnel is the near end of a port-forward.
type tunnel struct {
	net.Conn
	// complaint is the kubelet's. It is set before the far end closes.
	complaint []byte
}

func (t *tunnel) Read(p []byte) (int, error) {
	n, err := t.Conn.Read(p)
	if errors.Is(err, io.EOF) && len(t.complaint) > 0 {
		err = errors.New(string(t.complaint))
	}
	return n, err
}

func (t *tunnel) carry(p *plugin, pod string, port int, remote net.Conn, ready chan<- error) {
	conn, err := p.upgrade(pod)
	if err != nil {
		ready <- err
		return
	}
	defer conn.Close()
	open := func(kind string) (httpstream.Stream, error) {
		headers := http.Header{}
		headers.Set(corev1.StreamType, kind)
		headers.Set(corev1.PortHeader, strconv.Itoa(port))
		headers.Set(corev1.PortForwardRequestIDHeader, "0")
		return conn.CreateStream(headers)
	}
	complaints, complaintsErr := open(corev1.StreamTypeError)
	data, err := open(corev1.StreamTypeData)
	err = errors.Join(complaintsErr, err)
	if ready <- err; err != nil {
		return
	}
	go func() {
		_, _ = io.Copy(data, remote)
		conn.Close()
	}()
	_, _ = io.Copy(remote, data)
	data.Close()
	t.complaint, _ = io.ReadAll(complaints)
}

func (p *plugin) upgrade(pod string) (httpstream.Connection, error) {
	url := p.core.RESTClient().Post().Resource("pods").Namespace(p.namespace).Name(pod).SubResource("portforward").URL()
	transport, upgrader, err := spdy.RoundTripperFor(p.config)
	if err != nil {
		return nil, err
	}
	webSocket, err := portforward.NewSPDYOverWebsocketDialerForStreaming(url, p.config)
	if err != nil {
		return nil, err
	}
	direct := spdy.NewDialerForStreaming(upgrader, &http.Client{Transport: transport}, http.MethodPost, url)
	conn, _, err := portforward.NewFallbackDialerForStreaming(webSocket, direct, func(err error) bool {
		return httpstream.IsUpgradeFailure(err) || httpstream.IsHTTPSProxyError(err)
	}).Dial(portforward.PortForwardProtocolV1Name)
	return conn, err
}

// admin calls the part of a member's admin port that needs no certificate, for as long as ctx lasts.
func (p *plugin) admin(ctx context.Context, pod string) adminapi.Client {
	return adminapi.Client{URL: "http://" + pod, HTTP: &http.Client{Timeout: 2 * memberTimeout, Transport: &http.Transport{
		DialContext: func(context.Context, string, string) (net.Conn, error) { return p.forward(ctx, pod, render.AdminPort) },
	}}}
}
