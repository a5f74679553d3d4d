package wire

import (
	"crypto/sha256"
	"encoding/base64"
	"encoding/binary"
	"errors"
	"strings"

	"k8s.io/apimachinery/pkg/types"
)

const (
	digestBuckets = 128
	digestPrefix  = "v1:"
)

// Digest is a checksum of a set of names. The exporter sends the digest of what it intends its outbox
// to hold, and an importer keeps the digest of what it sees there. Where the two agree, an object that
// the importer does not see was withdrawn on purpose, and not deleted by accident.
//
// It has many buckets so that one Service can be judged while others are changing.
// All of a Service's names share a bucket, so that no slice is believed gone
// before the one that replaces it has been seen.
type Digest [digestBuckets]uint64

// Toggle adds one of a Service's names that is absent, or removes one that is present.
func (d *Digest) Toggle(service types.NamespacedName, name Name) {
	sum := sha256.Sum256([]byte(name))
	d[bucket(service)] ^= binary.BigEndian.Uint64(sum[:8])
}

// AgreesOn reports whether two digests hold the same names in a Service's bucket.
func (d *Digest) AgreesOn(service types.NamespacedName, other *Digest) bool {
	i := bucket(service)
	return d[i] == other[i]
}

// String is the value of the heartbeat's digest annotation.
func (d *Digest) String() string {
	raw := make([]byte, 0, 8*digestBuckets)
	for _, sum := range d {
		raw = binary.BigEndian.AppendUint64(raw, sum)
	}
	return digestPrefix + base64.StdEncoding.EncodeToString(raw)
}

// ParseDigest reads what String wrote.
func ParseDigest(text string) (*Digest, error) {
	encoded, ok := strings.CutPrefix(text, digestPrefix)
	if !ok || len(encoded) != base64.StdEncoding.EncodedLen(8*digestBuckets) {
		return nil, errors.New("not a version 1 digest")
	}
	raw, err := base64.StdEncoding.DecodeString(encoded)
	if err != nil || len(raw) != 8*digestBuckets {
		return nil, errors.New("the digest is damaged")
	}
	var digest Digest
	for i := range digest {
		digest[i] = binary.BigEndian.Uint64(raw[8*i:])
	}
	return &digest, nil
}

func bucket(service types.NamespacedName) int {
	return int(sha256.Sum256([]byte(service.String()))[0]) % digestBuckets
}
