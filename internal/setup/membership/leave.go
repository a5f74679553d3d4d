package membership

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"patchbay.dev/patchbay/api/v1alpha1"
)

// Parting is what leaving another cluster will do here.
type Parting struct {
	// Stranded are the Services whose only ready backends are in the other cluster.
	Stranded []string
	// Remaining are the federations in which the other cluster stays a peer.
	Remaining []string
	// Members are this cluster's other peers in the federations being left.
	Members []string

	cluster     *Cluster
	other       string
	federations []string
	peer        *v1alpha1.Peer
	otherPeers  []v1alpha1.Peer
	grants      []corev1.ServiceAccount
}

// PlanLeave works out parting from another cluster, in the federations named or
// else in all. It reads this cluster alone, and writes nothing.
func (c *Cluster) PlanLeave(ctx context.Context, other string, federations []string) (*Parting, error) {
	if err := errors.Join(c.validateOther(other), validateFederations(federations)); err != nil {
		return nil, err
	}
	var (
		peers  v1alpha1.PeerList
		grants corev1.ServiceAccountList
	)
	if err := c.List(ctx, &peers); err != nil {
		return nil, fmt.Errorf("listing Peers: %w", err)
	}
	if err := c.List(ctx, &grants, client.InNamespace(v1alpha1.SystemNamespace), client.MatchingLabels{v1alpha1.LabelGrant: other}); err != nil {
		return nil, fmt.Errorf("listing grants: %w", err)
	}
	p := &Parting{cluster: c, other: other, federations: federations, grants: grants.Items}
	var shared []string
	for _, peer := range peers.Items {
		if peer.Name == other {
			p.peer, shared = &peer, peer.Spec.Federations
		} else {
			p.otherPeers = append(p.otherPeers, peer)
		}
	}
	for _, grant := range p.grants {
		shared = union(shared, grantedFederations(&grant))
	}
	if len(federations) == 0 {
		p.federations = shared
	}
	p.Remaining = without(shared, p.federations)
	for _, peer := range p.otherPeers {
		if slices.ContainsFunc(peer.Spec.Federations, func(name string) bool { return slices.Contains(p.federations, name) }) {
			p.Members = append(p.Members, peer.Name)
		}
	}
	var err error
	p.Stranded, err = c.stranded(ctx, other, p.federations)
	return p, err
}

// Apply parts the clusters. An object that it may not change does not stop it changing the rest.
func (p *Parting) Apply(ctx context.Context) error {
	var errs []error
	for _, grant := range p.grants {
		errs = append(errs, p.narrowGrant(ctx, &grant))
	}
	if p.peer != nil {
		errs = append(errs, p.narrowPeer(ctx))
	} else {
		p.cluster.log.Done("%s has no Peer %s", p.cluster.Name, p.other)
		errs = append(errs, p.removeCredentials(ctx))
	}
	return errors.Join(errs...)
}

func (p *Parting) narrowGrant(ctx context.Context, grant *corev1.ServiceAccount) error {
	c := p.cluster
	if keep := without(grantedFederations(grant), p.federations); len(keep) == len(grantedFederations(grant)) && len(keep) > 0 {
		return nil
	} else if len(keep) > 0 {
		_, err := ensure(ctx, c, client.ObjectKeyFromObject(grant), func(grant *corev1.ServiceAccount) {
			metav1.SetMetaDataAnnotation(&grant.ObjectMeta, v1alpha1.AnnotationFederations, strings.Join(keep, ","))
		})
		if err == nil {
			c.log.Done("%s may now read only: %s", p.other, strings.Join(keep, ", "))
		}
		return err
	}
	tokens, err := c.tokens(ctx, grant.Name)
	if err != nil {
		return err
	}
	for _, token := range tokens {
		if err := c.remove(ctx, &token); err != nil {
			return err
		}
	}
	if err := c.remove(ctx, grant); err != nil {
		return err
	}
	c.log.Done("%s's credential is revoked", p.other)
	return nil
}

func (p *Parting) narrowPeer(ctx context.Context) error {
	c := p.cluster
	if keep := without(p.peer.Spec.Federations, p.federations); len(keep) > 0 {
		_, err := ensure(ctx, c, client.ObjectKeyFromObject(p.peer), func(peer *v1alpha1.Peer) { peer.Spec.Federations = keep })
		if err == nil {
			c.log.Done("%s imports from %s only in: %s", c.Name, p.other, strings.Join(keep, ", "))
		}
		return err
	}
	if err := c.remove(ctx, p.peer); err != nil {
		return err
	}
	c.log.Done("Peer %s is deleted: the controller removes what it imported from there", p.other)
	return p.removeCredentials(ctx)
}

// removeCredentials deletes the Secrets that join or invite made for the Peer, and no others.
func (p *Parting) removeCredentials(ctx context.Context) error {
	c := p.cluster
	var secrets corev1.SecretList
	if err := c.List(ctx, &secrets, client.InNamespace(v1alpha1.SystemNamespace), client.MatchingLabels{LabelPeer: p.other}); err != nil {
		return fmt.Errorf("listing credentials: %w", err)
	}
	for _, secret := range secrets.Items {
		if slices.ContainsFunc(p.otherPeers, func(peer v1alpha1.Peer) bool { return peer.Spec.SecretRef.Name == secret.Name }) {
			continue
		}
		if err := c.refuseDeclared(&secret); err != nil {
			c.log.Warn("%v", err)
		} else if err := c.remove(ctx, &secret); err != nil {
			return err
		}
	}
	return nil
}
