package identity

import (
	"bytes"
	"crypto"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"maps"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation"
)

// Role is the part that a party plays in its cluster.
type Role string

// The roles.
const (
	Gateway    Role = "gateway"
	Controller Role = "controller"
)

// Name is who a leaf says that its holder is.
type Name struct {
	Role    Role
	Cluster string
}

// domain is reserved, so no public CA can vouch for a name in it.
const domain = ".patchbay.invalid"

// String is the leaf's DNS name. It is never resolved.
func (n Name) String() string { return string(n.Role) + "." + n.Cluster + domain }

// SecretName is the name of the Secret that has a role's credential.
func (r Role) SecretName() string { return "patchbay-" + string(r) + "-tls" }

// Claimed returns the name that leaves claim. Nothing is proved until Verify has accepted them.
func Claimed(leaves []*x509.Certificate) (Name, bool) {
	if len(leaves) == 0 || len(leaves[0].DNSNames) != 1 {
		return Name{}, false
	}
	rest, ours := strings.CutSuffix(leaves[0].DNSNames[0], domain)
	role, cluster, _ := strings.Cut(rest, ".")
	name := Name{Role(role), cluster}
	return name, ours && (name.Role == Gateway || name.Role == Controller) && len(validation.IsDNS1123Label(cluster)) == 0
}

// The errors of Verify.
var (
	ErrUnknownCA = errors.New("its certificate is not from a CA in the card")
	ErrExpired   = errors.New("its certificate has expired, or a clock is wrong")
)

// Verify checks that one of the authorities vouches that the first leaf's key is name's.
func Verify(leaves []*x509.Certificate, name Name, authorities []*x509.Certificate, now time.Time) error {
	options := x509.VerifyOptions{DNSName: name.String(), Roots: x509.NewCertPool(), CurrentTime: now}
	for _, authority := range authorities {
		options.Roots.AddCert(authority)
	}
	result := ErrUnknownCA
	for _, leaf := range leaves[:min(len(leaves), MaxAuthorities)] {
		// Leaves are public, so one for any other key than the one that its sender has shown to hold proves nothing.
		if !bytes.Equal(leaf.RawSubjectPublicKeyInfo, leaves[0].RawSubjectPublicKeyInfo) {
			continue
		}
		_, err := leaf.Verify(options)
		if err == nil {
			return nil
		}
		if invalid, ok := errors.AsType[x509.CertificateInvalidError](err); ok && invalid.Reason == x509.Expired {
			result = ErrExpired
		}
	}
	return result
}

// Credential is a party's key and leaves, and its own cluster's CAs.
type Credential struct {
	TLS         tls.Certificate
	Leaves      []*x509.Certificate
	Authorities []*x509.Certificate
}

// Issue returns the data of a Secret with a new credential.
func Issue(name Name, authorities []Authority, now time.Time) (map[string][]byte, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, err
	}
	var leaves []*x509.Certificate
	for _, authority := range authorities {
		leaf, err := authority.sign(&x509.Certificate{
			DNSNames: []string{name.String()}, NotBefore: now.Add(-clockSkew), NotAfter: now.Add(LeafLife),
			KeyUsage: x509.KeyUsageDigitalSignature, ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth, x509.ExtKeyUsageClientAuth},
		}, key.Public())
		if err != nil {
			return nil, err
		}
		leaves = append(leaves, leaf)
	}
	data := map[string][]byte{corev1.ServiceAccountRootCAKey: []byte(EncodePEM(Certificates(authorities)))}
	pair, err := keyPair(leaves, key)
	maps.Copy(data, pair)
	return data, err
}

// ReadCredential is the inverse of Issue.
func ReadCredential(data map[string][]byte) (*Credential, error) {
	pair, err := tls.X509KeyPair(data[corev1.TLSCertKey], data[corev1.TLSPrivateKeyKey])
	if err != nil {
		return nil, err
	}
	leaves, leavesErr := x509.ParseCertificates(slices.Concat(pair.Certificate...))
	authorities, authoritiesErr := ParseCAs(string(data[corev1.ServiceAccountRootCAKey]))
	if err := errors.Join(leavesErr, authoritiesErr); err != nil {
		return nil, err
	}
	return &Credential{TLS: pair, Leaves: leaves, Authorities: authorities}, nil
}

// Expires is when the credential ceases to be accepted.
func (c *Credential) Expires() time.Time { return c.Leaves[0].NotAfter }

// RenewAt is when a credential should be replaced: at once, unless it is name's and from just these authorities.
func (c *Credential) RenewAt(name Name, authorities []Authority) time.Time {
	claimed, _ := Claimed(c.Leaves)
	if claimed != name || !slices.EqualFunc(c.Authorities, Certificates(authorities), (*x509.Certificate).Equal) {
		return time.Time{}
	}
	return c.Expires().Add(RenewAfter - LeafLife)
}

// Certificates returns the authorities' certificates.
func Certificates(authorities []Authority) (certificates []*x509.Certificate) {
	for _, authority := range authorities {
		certificates = append(certificates, authority.Certificate)
	}
	return certificates
}

func keyPair(certificates []*x509.Certificate, key crypto.Signer) (map[string][]byte, error) {
	der, err := x509.MarshalPKCS8PrivateKey(key)
	encoded := pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: der})
	return map[string][]byte{corev1.TLSCertKey: []byte(EncodePEM(certificates)), corev1.TLSPrivateKeyKey: encoded}, err
}
