package derive

import (
	"cmp"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"patchbay.dev/patchbay/api/v1alpha1"
	"patchbay.dev/patchbay/internal/model/names"
)

// source is one cluster's part in a shared Service.
type source struct {
	cluster string
	local   bool
	// definition is nil for a peer whose slices were recalled without it.
	definition  *v1alpha1.Definition
	slices      []*Slice
	federations []string
	state       v1alpha1.PeerState
	lastHeard   time.Time
}

var stateRank = map[v1alpha1.PeerState]int{v1alpha1.PeerLive: 0, v1alpha1.PeerDrained: 1, v1alpha1.PeerSilent: 2}

// sourcesOf makes one source of each peer, however many federations it was met
// in: the most complete of its offers, and of those the healthiest.
func sourcesOf(offers []Offer) []source {
	lacks := func(offer Offer) int {
		switch {
		case len(offer.Slices) == 0:
			return 2
		case !defines(offer.Definition):
			return 1
		}
		return 0
	}
	offers = slices.SortedFunc(slices.Values(offers), func(a, b Offer) int {
		return cmp.Or(cmp.Compare(a.Cluster, b.Cluster), lacks(a)-lacks(b), stateRank[a.State]-stateRank[b.State], cmp.Compare(a.Federation, b.Federation))
	})
	var sources []source
	for _, offer := range offers {
		if len(sources) == 0 || sources[len(sources)-1].cluster != offer.Cluster {
			own := slices.Clone(offer.Slices)
			sortSlices(own)
			sources = append(sources, source{cluster: offer.Cluster, slices: own, state: offer.State, lastHeard: offer.LastHeard})
		}
		s := &sources[len(sources)-1]
		s.definition = cmp.Or(s.definition, offer.Definition)
		s.federations = append(s.federations, offer.Federation)
		slices.Sort(s.federations)
	}
	return sources
}

func localSource(in Inputs, share Share) source {
	return source{cluster: in.Cluster, local: true, definition: share.Definition, slices: share.Slices, state: v1alpha1.PeerLive}
}

// definitionsOf returns the real Services' definitions, oldest first; ties go by cluster name.
func definitionsOf(sources []source) []*v1alpha1.Definition {
	var definitions []*v1alpha1.Definition
	for _, s := range sources {
		if defines(s.definition) {
			definitions = append(definitions, s.definition)
		}
	}
	slices.SortFunc(definitions, func(a, b *v1alpha1.Definition) int {
		return cmp.Or(a.Since.Compare(b.Since.Time), cmp.Compare(a.Cluster, b.Cluster))
	})
	return definitions
}

// unknown reports whether a peer may still define the Service, though its definition is not at hand.
func unknown(sources []source) bool {
	return slices.ContainsFunc(sources, func(s source) bool { return s.definition == nil })
}

func records(key types.NamespacedName, sources []source) []*v1alpha1.ReceivedService {
	var records []*v1alpha1.ReceivedService
	for _, s := range sources {
		if s.definition == nil {
			continue
		}
		record := &v1alpha1.ReceivedService{
			ObjectMeta: metav1.ObjectMeta{
				Namespace: key.Namespace,
				Name:      names.Generate(key.Name+"-"+s.cluster, "received", key.Name, s.cluster, string(s.definition.Mode)),
			},
			Spec: v1alpha1.ReceivedServiceSpec{Definition: *s.definition, Federations: s.federations},
		}
		ReceivedOwner(key.Name).Mark(record)
		records = append(records, record)
	}
	return records
}
