package derive

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"patchbay.dev/patchbay/api/v1alpha1"
	"patchbay.dev/patchbay/internal/model"
	"patchbay.dev/patchbay/internal/model/identity"
)

// FirstCASecret is the name of the CA that the controller makes.
const FirstCASecret = v1alpha1.GatewayName + "-ca"

// Certificates says what must be signed.
type Certificates struct {
	// Authorities are this cluster's CAs, oldest first.
	Authorities []identity.Authority
	// MakeCA asks for the first.
	MakeCA bool
	// Renew has the roles that need a new credential now. NextRenewal is when the next of the others does.
	Renew       []identity.Role
	NextRenewal time.Time
	// Current is the gateway's credential, or nil.
	Current  *identity.Credential
	Problems []model.Problem
}

// PlanCertificates reads the Secrets of the system namespace. While a CA is broken or lost it renews nothing, since
// leaves without that CA would cut off every peer that has only it, and those in use last for weeks.
func PlanCertificates(cluster string, secrets []*corev1.Secret, now time.Time) (plan Certificates) {
	credentials := map[identity.Role]*identity.Credential{}
	roles := []identity.Role{identity.Gateway, identity.Controller}
	for _, secret := range slices.SortedFunc(slices.Values(secrets), identity.OldestFirst) {
		for _, role := range roles {
			if secret.Name == role.SecretName() {
				credentials[role], _ = identity.ReadCredential(secret.Data) // one that is broken is signed again
			}
		}
		if _, isCA := secret.Labels[v1alpha1.LabelGatewayCA]; isCA && secret.DeletionTimestamp == nil {
			plan.addAuthority(secret, now)
		}
	}
	plan.Current = credentials[identity.Gateway]
	inUse := plan.Current != nil && now.Before(plan.Current.Expires())
	switch {
	case len(plan.Problems) > 0 && (inUse || len(plan.Authorities) == 0):
		return plan
	case len(plan.Authorities) == 0 && inUse:
		plan.Problems = append(plan.Problems, model.Stalled(v1alpha1.ReasonInvalidCA,
			"no Secret has the label %s, so the certificates cannot be renewed and end on %s; restore the CA, "+
				"or make one with 'patchbay card --rotate' and give every peer the new card",
			v1alpha1.LabelGatewayCA, plan.Current.Expires().UTC().Format(time.DateOnly)))
		return plan
	case len(plan.Authorities) == 0:
		plan.MakeCA = true
		return plan
	}
	for _, role := range roles {
		var at time.Time
		if credential := credentials[role]; credential != nil {
			at = credential.RenewAt(identity.Name{Role: role, Cluster: cluster}, plan.Authorities)
		}
		if !now.Before(at) {
			plan.Renew = append(plan.Renew, role)
		} else if plan.NextRenewal.IsZero() || at.Before(plan.NextRenewal) {
			plan.NextRenewal = at
		}
	}
	return plan
}

func (c *Certificates) addAuthority(secret *corev1.Secret, now time.Time) {
	switch authority, err := identity.ReadAuthority(secret, now); {
	case err != nil:
		c.Problems = append(c.Problems, model.Stalled(v1alpha1.ReasonInvalidCA,
			"Secret %s cannot sign: %v; certificates are not renewed until you mend or delete it", secret.Name, err))
	case len(c.Authorities) == identity.MaxAuthorities:
		c.Problems = append(c.Problems, model.Stalled(v1alpha1.ReasonInvalidCA,
			"Secret %s is past the limit of %d CAs; delete those that no peer needs", secret.Name, identity.MaxAuthorities))
	default:
		c.Authorities = append(c.Authorities, authority)
	}
}
