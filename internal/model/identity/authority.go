// Package identity makes and checks the certificates by which gateways know each other.
//
// Each cluster has CAs of its own, and its card lists them. A party has one key, and one leaf for it from each CA. It is
// accepted if any leaf is from a CA that the other side has for that cluster. So a new CA needs no moment of switching.
package identity

import (
	"cmp"
	"crypto"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"errors"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"patchbay.dev/patchbay/api/v1alpha1"
)

const (
	authorityLife = 10 * 365 * 24 * time.Hour
	// LeafLife is long, so that a controller's outage cuts nothing. A leaf is replaced after RenewAfter.
	LeafLife   = 30 * 24 * time.Hour
	RenewAfter = 24 * time.Hour
	// clockSkew is how far behind this cluster's clock a peer's may be.
	clockSkew = time.Hour
)

// Authority is a CA that can sign.
type Authority struct {
	Certificate *x509.Certificate
	Key         crypto.Signer
}

// NewAuthority makes a CA for a cluster.
func NewAuthority(cluster string, now time.Time) (Authority, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return Authority{}, err
	}
	template := &x509.Certificate{
		Subject:   pkix.Name{Organization: []string{"Patchbay"}, CommonName: cluster},
		NotBefore: now.Add(-clockSkew), NotAfter: now.Add(authorityLife),
		IsCA: true, BasicConstraintsValid: true, MaxPathLenZero: true, KeyUsage: x509.KeyUsageCertSign,
	}
	certificate, err := Authority{Certificate: template, Key: key}.sign(template, key.Public())
	return Authority{Certificate: certificate, Key: key}, err
}

// ReadAuthority reads the CA in a Secret. Its errors never quote the key.
func ReadAuthority(secret *corev1.Secret, now time.Time) (Authority, error) {
	pair, err := tls.X509KeyPair(secret.Data[corev1.TLSCertKey], secret.Data[corev1.TLSPrivateKeyKey])
	switch {
	case err != nil:
		return Authority{}, fmt.Errorf("%s and %s are not a certificate and its key: %w", corev1.TLSCertKey, corev1.TLSPrivateKeyKey, err)
	case !pair.Leaf.IsCA || pair.Leaf.KeyUsage != 0 && pair.Leaf.KeyUsage&x509.KeyUsageCertSign == 0:
		return Authority{}, errors.New("its certificate is not a CA's")
	case now.After(pair.Leaf.NotAfter):
		return Authority{}, fmt.Errorf("its certificate expired on %s", pair.Leaf.NotAfter.UTC().Format(time.DateOnly))
	}
	return Authority{Certificate: pair.Leaf, Key: pair.PrivateKey.(crypto.Signer)}, nil
}

// OldestFirst orders the Secrets of CAs as a card lists them.
func OldestFirst(a, b *corev1.Secret) int {
	return cmp.Or(a.CreationTimestamp.Compare(b.CreationTimestamp.Time), cmp.Compare(a.Name, b.Name))
}

// Secret returns the CA as the controller finds it.
func (a Authority) Secret(name string) (*corev1.Secret, error) {
	data, err := keyPair([]*x509.Certificate{a.Certificate}, a.Key)
	return &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: v1alpha1.SystemNamespace, Name: name,
			Labels: map[string]string{v1alpha1.LabelGatewayCA: "true", v1alpha1.LabelManagedBy: v1alpha1.Manager},
		},
		Type: corev1.SecretTypeTLS, Data: data,
	}, err
}

func (a Authority) sign(template *x509.Certificate, key crypto.PublicKey) (*x509.Certificate, error) {
	der, err := x509.CreateCertificate(rand.Reader, template, a.Certificate, key, a.Key)
	if err != nil {
		return nil, err
	}
	return x509.ParseCertificate(der)
}
