package uninstall

import (
	"context"
	"errors"
	"fmt"
	"slices"

	rbacv1 "k8s.io/api/rbac/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"patchbay.dev/patchbay/internal/setup/coredns"
)

func (u *Uninstaller) findCoreDNS(ctx context.Context) ([]action, error) {
	var actions []action
	server, err := coredns.Inspect(ctx, u.Client)
	if err != nil && !errors.Is(err, coredns.ErrAbsent) {
		return nil, err
	}
	if err == nil && server.Multicluster() && !server.Marked() {
		if u.MCSCRDs {
			return nil, fmt.Errorf("the Corefile has a multicluster line that Patchbay did not add, and CoreDNS would not start without the MCS CRDs: "+
				"take %s out of it first (docs/dns.md), or leave out --mcs-crds", coredns.Zone)
		}
		// CoreDNS needs its role for as long as the Corefile has that line.
		return nil, nil
	}
	name := client.MatchingFields{"metadata.name": coredns.Role}
	bindings, bindingsErr := deletions(ctx, u.Client, &rbacv1.ClusterRoleBindingList{}, labelled, name)
	roles, rolesErr := deletions(ctx, u.Client, &rbacv1.ClusterRoleList{}, labelled, name)
	// With only the role left, an earlier run may have ended before CoreDNS had rolled out.
	if server != nil && (server.Marked() || len(roles) > 0) {
		actions = append(actions, action{"the lines for " + coredns.Zone + " in the Corefile", func(ctx context.Context) error {
			return coredns.Disable(ctx, u.Client, u.Log, true)
		}})
	}
	return slices.Concat(actions, bindings, roles), errors.Join(bindingsErr, rolesErr)
}
