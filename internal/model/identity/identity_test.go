package identity

import (
	"crypto/x509"
	"errors"
	"net"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
)

var (
	now  = time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)
	east = Name{Gateway, "east"}
)

func newAuthority(t testing.TB) Authority {
	authority, err := NewAuthority("east", now)
	if err != nil {
		t.Fatal(err)
	}
	return authority
}

func issue(t testing.TB, name Name, authorities ...Authority) (map[string][]byte, *Credential) {
	data, err := Issue(name, authorities, now)
	if err != nil {
		t.Fatal(err)
	}
	credential, err := ReadCredential(data)
	if err != nil {
		t.Fatal(err)
	}
	return data, credential
}

func TestWhoIsAccepted(t *testing.T) {
	old, fresh, stranger := newAuthority(t), newAuthority(t), newAuthority(t)
	leaves := func(name Name, authorities ...Authority) []*x509.Certificate {
		_, credential := issue(t, name, authorities...)
		return credential.Leaves
	}
	for name, test := range map[string]struct {
		leaves []*x509.Certificate
		card   Authority
		after  time.Duration
		want   error
	}{
		"by a card that has only the old CA":    {leaves(east, old, fresh), old, 0, nil},
		"by a card that has only the new CA":    {leaves(east, old, fresh), fresh, 0, nil},
		"where the clock is behind":             {leaves(east, old), old, -clockSkew + time.Minute, nil},
		"not from another CA":                   {leaves(east, stranger), old, 0, ErrUnknownCA},
		"not under another cluster's name":      {leaves(Name{Gateway, "west"}, old), old, 0, ErrUnknownCA},
		"not in another role":                   {leaves(Name{Controller, "east"}, old), old, 0, ErrUnknownCA},
		"not with a leaf of someone else's key": {slices.Concat(leaves(east, stranger), leaves(east, old)), old, 0, ErrUnknownCA},
		"not by the CA's own certificate":       {[]*x509.Certificate{old.Certificate}, old, 0, ErrUnknownCA},
		"not with no leaf":                      {nil, old, 0, ErrUnknownCA},
		"not once expired":                      {leaves(east, old), old, LeafLife + time.Second, ErrExpired},
	} {
		if err := Verify(test.leaves, east, []*x509.Certificate{test.card.Certificate}, now.Add(test.after)); !errors.Is(err, test.want) {
			t.Errorf("%s: got %v, want %v", name, err, test.want)
		}
	}
}

func TestACardIsReadAsPeopleSaveIt(t *testing.T) {
	want := Certificates([]Authority{newAuthority(t), newAuthority(t)})
	clean := EncodePEM(want)
	for name, text := range map[string]string{
		"clean":             clean,
		"from Windows":      "\uFEFF" + strings.ReplaceAll(clean, "\n", "\r\n"),
		"indented":          "  " + strings.ReplaceAll(clean, "\n", "\n  "),
		"with no last line": strings.TrimSpace(clean),
		"with a comment":    "# east\n" + clean,
	} {
		if got, err := ParseCAs(text); err != nil || !slices.EqualFunc(got, want, (*x509.Certificate).Equal) {
			t.Errorf("%s: got %d certificates and %v", name, len(got), err)
		}
	}
}

func TestABadCardIsRefusedWithItsCause(t *testing.T) {
	authority := newAuthority(t)
	ca := EncodePEM([]*x509.Certificate{authority.Certificate})
	data, _ := issue(t, east, authority)
	for text, want := range map[string]string{
		"":                              "no PEM certificate",
		ca + ca[:len(ca)/2]:             "cut short",
		string(data[corev1.TLSCertKey]): "not a CA's",
		ca + string(data[corev1.TLSPrivateKeyKey]): "private key",
		strings.Repeat(ca, MaxAuthorities+1):       "limit of 8",
	} {
		if _, err := ParseCAs(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error with %q", err, want)
		}
	}
}

func FuzzParseCAs(f *testing.F) {
	f.Add(EncodePEM([]*x509.Certificate{newAuthority(f).Certificate}))
	f.Fuzz(func(t *testing.T, text string) {
		parsed, err := ParseCAs(text)
		if err != nil {
			return
		}
		if again, err := ParseCAs(EncodePEM(parsed)); err != nil || !slices.EqualFunc(parsed, again, (*x509.Certificate).Equal) {
			t.Errorf("%q does not survive a round trip: %v", text, err)
		}
	})
}

var addresses = map[string]bool{
	"192.0.2.1:7443": true, "[2001:db8::1]:443": true, "GW.example.com.:1": true,
	"192.0.2.1": false, ":7443": false, "gw.example.com:0": false, "gw.example.com:65536": false, "gw.example.com:https": false,
	"https://gw.example.com:443": false, "[fe80::1%eth0]:7443": false, "a b:1": false,
}

func TestAddresses(t *testing.T) {
	for address, valid := range addresses {
		if err := CheckAddress(address); (err == nil) != valid {
			t.Errorf("%s: %v", address, err)
		}
	}
}

func FuzzCheckAddress(f *testing.F) {
	for address := range addresses {
		f.Add(address)
	}
	f.Fuzz(func(t *testing.T, address string) {
		host, _, err := net.SplitHostPort(address)
		if CheckAddress(address) == nil && (err != nil || host == "" || strings.ContainsAny(address, " /%@\r\n\x1b")) {
			t.Errorf("%q is accepted", address)
		}
	})
}
