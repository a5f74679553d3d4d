package derive

import (
	"cmp"
	"crypto/x509"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"patchbay.dev/patchbay/api/v1alpha1"
	"patchbay.dev/patchbay/internal/model"
	"patchbay.dev/patchbay/internal/model/identity"
)

// LinkID names the links with one peer in one direction.
type LinkID struct {
	Peer      string                 `json:"peer"`
	Direction v1alpha1.LinkDirection `json:"direction"`
}

// Compare orders by peer, with imports first.
func (id LinkID) Compare(other LinkID) int {
	return cmp.Or(cmp.Compare(id.Peer, other.Peer), cmp.Compare(other.Direction, id.Direction))
}

// Card is what this cluster holds of a peer for one direction: a Peer's card for importing, or its grants' for exporting.
type Card struct {
	// Address is empty if the peer cannot be dialled.
	Address     string
	Authorities []*x509.Certificate
	// Federations are those that the peer is granted, for the direction Export.
	Federations []string
	// Invalid says why the card, or its address, cannot be used.
	Invalid *model.Problem
}

// Cards returns the cards that a cluster holds.
func Cards(cluster string, peers []*v1alpha1.Peer, accounts []*corev1.ServiceAccount) map[LinkID]Card {
	cards := map[LinkID]Card{}
	for _, peer := range peers {
		if peer.Spec.Gateway != nil && peer.Name != cluster {
			cards[LinkID{peer.Name, v1alpha1.LinkImport}] = readCard("Peer "+peer.Name, *peer.Spec.Gateway)
		}
	}
	byName := func(a, b *corev1.ServiceAccount) int { return cmp.Compare(a.Name, b.Name) }
	for _, account := range slices.SortedFunc(slices.Values(accounts), byName) {
		id := LinkID{account.Labels[v1alpha1.LabelGrant], v1alpha1.LinkExport}
		ca, hasCard := account.Annotations[v1alpha1.AnnotationCardCA]
		if id.Peer == "" || id.Peer == cluster || !hasCard || account.DeletionTimestamp != nil {
			continue
		}
		// Merging two would give one card's holder the other's federations.
		if first, seen := cards[id]; seen {
			first.Invalid = new(model.Stalled(v1alpha1.ReasonInvalidCard,
				"ServiceAccount %s is a second card for %s, and is ignored; delete one", account.Name, id.Peer))
			cards[id] = first
			continue
		}
		card := readCard("ServiceAccount "+account.Name, v1alpha1.Card{Address: account.Annotations[v1alpha1.AnnotationCardAddress], CA: ca})
		card.Federations = model.SplitList(account.Annotations[v1alpha1.AnnotationFederations])
		cards[id] = card
	}
	return cards
}

func readCard(holder string, stored v1alpha1.Card) Card {
	card := Card{Address: model.Trim(stored.Address)}
	var err error
	if card.Authorities, err = identity.ParseCAs(stored.CA); err == nil && card.Address != "" {
		err = identity.CheckAddress(card.Address)
	}
	if err != nil {
		card.Address = ""
		card.Invalid = new(model.Stalled(v1alpha1.ReasonInvalidCard, "the card in %s is not valid: %v; take it again from 'patchbay card'", holder, err))
	}
	return card
}

// Dials reports whether this cluster dials a link. An importer dials whenever it can, and an exporter if it cannot be dialled.
func (c Card) Dials(direction v1alpha1.LinkDirection, dialsOnly bool) bool {
	return c.Address != "" && (direction == v1alpha1.LinkImport || dialsOnly)
}
