package identity

import (
	"crypto/sha256"
	"crypto/x509"
	"encoding/hex"
	"encoding/pem"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"

	"patchbay.dev/patchbay/internal/model"
)

// MaxAuthorities is the most CAs that a card may list.
const MaxAuthorities = 8

const pemCertificate = "CERTIFICATE"

// ParseCAs reads a card's certificates.
func ParseCAs(text string) (authorities []*x509.Certificate, err error) {
	// PEM allows no indentation, which a card that was pasted has.
	lines := strings.Split(text, "\n")
	for i := range lines {
		lines[i] = model.Trim(lines[i])
	}
	for block, rest := pem.Decode([]byte(strings.Join(lines, "\n"))); block != nil; block, rest = pem.Decode(rest) {
		if block.Type != pemCertificate {
			return nil, errors.New("it has something other than a certificate; if that is a private key, replace the CA")
		}
		if len(authorities) == MaxAuthorities {
			return nil, fmt.Errorf("it has more than the limit of %d certificates", MaxAuthorities)
		}
		certificate, err := x509.ParseCertificate(block.Bytes)
		if err != nil {
			return nil, fmt.Errorf("certificate %d does not parse: %w", len(authorities)+1, err)
		}
		if !certificate.IsCA {
			return nil, fmt.Errorf("certificate %d is not a CA's", len(authorities)+1)
		}
		authorities = append(authorities, certificate)
	}
	switch begun := strings.Count(text, "-----BEGIN"); {
	case begun == 0:
		return nil, errors.New("it has no PEM certificate")
	case begun != len(authorities):
		return nil, errors.New("a certificate in it is cut short or changed")
	}
	return authorities, nil
}

// EncodePEM is the inverse of ParseCAs.
func EncodePEM(certificates []*x509.Certificate) string {
	var text strings.Builder
	for _, certificate := range certificates {
		text.Write(pem.EncodeToMemory(&pem.Block{Type: pemCertificate, Bytes: certificate.Raw}))
	}
	return text.String()
}

// Fingerprints returns each certificate's SHA-256, in hex.
func Fingerprints(certificates []*x509.Certificate) (fingerprints []string) {
	for _, certificate := range certificates {
		sum := sha256.Sum256(certificate.Raw)
		fingerprints = append(fingerprints, hex.EncodeToString(sum[:]))
	}
	return fingerprints
}

// CheckAddress checks a card's address.
func CheckAddress(address string) error {
	host, port, splitErr := net.SplitHostPort(address)
	number, portErr := strconv.ParseUint(port, 10, 16)
	ip, ipErr := netip.ParseAddr(host)
	isName := len(validation.IsDNS1123Subdomain(strings.ToLower(strings.TrimSuffix(host, ".")))) == 0
	if splitErr != nil || portErr != nil || number == 0 || ipErr != nil && !isName || ip.Zone() != "" {
		return fmt.Errorf("the address %.80q is not HOST:PORT", address)
	}
	return nil
}
