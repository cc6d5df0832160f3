package controllers

import (
	"context"
	"crypto/tls"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/zkensemble/zkensemble/api/v1alpha1"
	"github.com/zkensemble/zkensemble/controllers/pki"
	"github.com/zkensemble/zkensemble/controllers/plan"
	"github.com/zkensemble/zkensemble/controllers/render"
)

// readUserSecrets checks the Secrets that the spec names, so that no member is restarted into one that would not do.
// It returns the CA of the server's certificate, if the user has given one.
func (r *reconciler) readUserSecrets(ctx context.Context, s *snapshot) (authority pki.PEM, err error) {
	for _, named := range s.UserSecrets() {
		secret := &corev1.Secret{}
		if err := r.uncached.Get(ctx, client.ObjectKey{Namespace: s.Namespace, Name: string(named.Name)}, secret); apierrors.IsNotFound(err) {
			// No stall, because cert-manager or a secret store may be about to make it.
			return nil, obstacle{plan.Step{Reason: v1alpha1.ReasonSecretMissing, Message: fmt.Sprintf("waiting for the Secret %s, which spec.%s needs", named.Name, named.Field)}}
		} else if err != nil {
			return nil, err
		}
		if err := checkUserSecret(secret.Data, named.Keys); err != nil {
			return nil, stalled(v1alpha1.ReasonInvalidSpec, fmt.Errorf("spec.%s: the Secret %s %w", named.Field, named.Name, err))
		}
		if slices.Contains(named.Keys, corev1.TLSCertKey) {
			authority = secret.Data[render.KeyAuthority]
		}
	}
	return authority, nil
}

// checkUserSecret drops the parsers' own errors, which may quote what they read.
func checkUserSecret(data map[string][]byte, keys []string) error {
	for _, key := range keys {
		if len(data[key]) == 0 {
			return fmt.Errorf("has no %s", key)
		}
	}
	if slices.Contains(keys, corev1.TLSCertKey) {
		if _, err := tls.X509KeyPair(data[corev1.TLSCertKey], data[corev1.TLSPrivateKeyKey]); err != nil {
			return fmt.Errorf("must have a PEM certificate in %s, and its unencrypted key in %s", corev1.TLSCertKey, corev1.TLSPrivateKeyKey)
		}
	}
	if authority := pki.PEM(data[render.KeyAuthority]); len(keys) > 0 && len(authority) > 0 && len(authority.Certificates()) == 0 {
		return fmt.Errorf("has no PEM certificate in %s", render.KeyAuthority)
	}
	return nil
}
