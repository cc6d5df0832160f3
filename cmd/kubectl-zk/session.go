package main

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/zkensemble/zkensemble/api/v1alpha1"
	"github.com/zkensemble/zkensemble/controllers/render"
	"github.com/zkensemble/zkensemble/peer/adminapi"
	"github.com/zkensemble/zkensemble/peer/browse"
)

// passwordVariable keeps the password out of the list of processes.
const passwordVariable = "ZK_PASSWORD"

// visitor is an ordinary client of one ensemble. It is who the user proves to be, and never reads a Secret.
type visitor struct {
	*plugin
	member, saslUser, digestUser    string
	certificate, keyFile, authority string
	serverName                      string

	ensemble *v1alpha1.ZKEnsemble
	tls      *tls.Config // Nil for plaintext.
}

// onNode has a command take [ENSEMBLE] and a path, which is / if it may be and is left out.
func (p *plugin) onNode(cmd *cobra.Command, run func(ctx context.Context, v *visitor, path string) error) *cobra.Command {
	v, flags := &visitor{plugin: p}, cmd.Flags()
	flags.StringVar(&v.member, "member", "", "the `pod` to ask; by default any that serves, a follower first")
	flags.StringVar(&v.saslUser, "sasl-user", "", "log in by SASL, with the password in $"+passwordVariable)
	flags.StringVar(&v.digestUser, "digest-user", "", "add a digest identity, with the password in $"+passwordVariable)
	flags.StringVar(&v.certificate, "zk-cert", "", "a PEM `file` with a client certificate for the ensemble")
	flags.StringVar(&v.keyFile, "zk-key", "", "a PEM `file` with its key, if that is not in the same one")
	flags.StringVar(&v.authority, "zk-ca", "", "a PEM `file` of CAs to trust; by default the ConfigMap ENSEMBLE-ca, or else the system's")
	flags.StringVar(&v.serverName, "zk-server-name", "", "the name in the members' certificate; by default the Service's")
	cobra.CheckErr(errors.Join(cmd.MarkFlagFilename("zk-cert"), cmd.MarkFlagFilename("zk-key"), cmd.MarkFlagFilename("zk-ca")))
	p.offerPods(cmd, "member")
	cmd.ValidArgsFunction = p.complete(func(e v1alpha1.ZKEnsemble) []string { return []string{e.Name} })
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		name, path, err := splitArgs(args, strings.HasSuffix(cmd.Use, " PATH"))
		if err != nil {
			return err
		}
		if v.saslUser+v.digestUser != "" && os.Getenv(passwordVariable) == "" {
			return errors.New("put the user's password in $" + passwordVariable)
		}
		if v.ensemble, err = p.open(cmd, name); err != nil {
			return err
		}
		if err := v.chooseTLS(cmd.Context()); err != nil {
			return err
		}
		if err = run(cmd.Context(), v, path); errors.Is(err, browse.ErrNoAuth) || errors.Is(err, browse.ErrAuthRequired) {
			return fmt.Errorf("%w; see --sasl-user, --digest-user and --zk-cert", err)
		}
		return err
	}
	return cmd
}

func splitArgs(args []string, needsPath bool) (name []string, path string, err error) {
	last := len(args) - 1
	switch {
	case len(args) == 2 || len(args) == 1 && (needsPath || strings.Contains(args[0], "/")):
		path, err = browse.CleanPath(args[last])
		return args[:last], path, err
	default:
		return args, "/", nil
	}
}

// chooseTLS uses it only where it is needed, since the way to the pod is encrypted already.
func (v *visitor) chooseTLS(ctx context.Context) (err error) {
	spec := v.ensemble.Spec.TLS
	switch asked := v.certificate+v.keyFile+v.authority+v.serverName != ""; {
	case spec == nil && asked:
		return fmt.Errorf("%s does not serve TLS", v.ensemble.Name)
	case spec == nil || !spec.Only && !asked:
		return nil
	}
	v.tls = &tls.Config{ServerName: v.serverName}
	if v.certificate+v.keyFile != "" {
		pair, err := tls.LoadX509KeyPair(v.certificate, cmp.Or(v.keyFile, v.certificate))
		if err != nil {
			return fmt.Errorf("--zk-cert and --zk-key: %w", err)
		}
		v.tls.Certificates = []tls.Certificate{pair}
	}
	var authorities []byte
	if v.authority != "" {
		authorities, err = os.ReadFile(v.authority)
	} else {
		var published corev1.ConfigMap
		err = client.IgnoreNotFound(v.kube.Get(ctx, v.key(v.ensemble.Name+"-ca"), &published))
		authorities = []byte(published.Data[render.KeyAuthority])
	}
	if err != nil || len(authorities) == 0 && v.authority == "" {
		return err
	}
	if v.tls.RootCAs = x509.NewCertPool(); !v.tls.RootCAs.AppendCertsFromPEM(authorities) {
		return errors.New("the CAs are not PEM certificates")
	}
	return nil
}

// candidates are the members to ask, the leader last.
func (v *visitor) candidates() ([]v1alpha1.MemberStatus, error) {
	if v.member != "" {
		m, err := memberOf(v.ensemble, v.member)
		return []v1alpha1.MemberStatus{m}, err
	}
	var others, leader []v1alpha1.MemberStatus
	for _, m := range v.ensemble.Status.Members {
		if m.Role == v1alpha1.RoleLeader {
			leader = append(leader, m)
		} else if m.State == v1alpha1.MemberState(adminapi.Serving) {
			others = append(others, m)
		}
	}
	if len(others)+len(leader) == 0 {
		return nil, fmt.Errorf("no member of %s is serving: %s", v.ensemble.Name, v.ensemble.Status.Readiness().Message)
	}
	return append(others, leader...), nil
}

// visit runs look in a session with the first candidate that gives one.
func (v *visitor) visit(ctx context.Context, look func(*browse.Session) error) error {
	candidates, err := v.candidates()
	if err != nil {
		return err
	}
	for _, m := range candidates {
		var reached bool
		if reached, err = v.visitMember(ctx, m, look); reached || ctx.Err() != nil {
			break
		}
	}
	return err
}

func (v *visitor) visitMember(ctx context.Context, m v1alpha1.MemberStatus, look func(*browse.Session) error) (reached bool, err error) {
	port := render.ClientPort
	if v.tls != nil {
		port = render.SecureClientPort
	}
	conn, err := v.forward(ctx, m.Name, port)
	if err != nil {
		return false, err
	}
	if v.tls != nil {
		names, config := render.NamesOf(v.ensemble), v.tls.Clone()
		seat, _ := names.SeatOfPod(m.Name)
		config.ServerName = cmp.Or(config.ServerName, names.Set(seat.Group)+"."+v.namespace+".svc")
		conn = tls.Client(conn, config)
	}
	s, err := browse.Open(conn)
	if err != nil {
		return false, fmt.Errorf("%s: %w", m.Name, err)
	}
	defer s.Close()
	if v.saslUser != "" {
		err = s.LogIn(v.saslUser, os.Getenv(passwordVariable))
	}
	if v.digestUser != "" && err == nil {
		err = s.AddDigest(v.digestUser, os.Getenv(passwordVariable))
	}
	if err != nil {
		return true, err
	}
	return true, look(s)
}
