package peer

import (
	"cmp"
	"fmt"
	"maps"
	"net/netip"
	"slices"

	"k8s.io/apimachinery/pkg/types"

	"patchbay.dev/patchbay/internal/feature/clusterset/wire"
	"patchbay.dev/patchbay/internal/model"
	"patchbay.dev/patchbay/internal/model/policy"
)

// allowedPart returns a slice, which may be nil, without the addresses that must get no traffic. The error names one.
func (in *inbox) allowedPart(slice *wire.Slice) (*wire.Slice, error) {
	if slice == nil {
		return nil, nil
	}
	valid, dropped := slice.Within(in.ranges)
	if len(in.ranges) > 0 || in.viaGateway {
		return valid, dropped
	}
	allowed, withheld := valid.WithoutOwn(in.isOwn)
	return allowed, cmp.Or(withheld, dropped)
}

// setPath sets the ranges outside which addresses are dropped, and whether traffic goes through the gateway.
func (in *inbox) setPath(ranges model.Ranges, viaGateway bool) []types.NamespacedName {
	if slices.Equal(ranges, in.ranges) && viaGateway == in.viaGateway {
		return nil
	}
	in.ranges, in.viaGateway = ranges, viaGateway
	for _, e := range in.entries {
		in.setContent(e, e.content)
	}
	return in.services("")
}

// recheck filters again each slice that has an address which has become this cluster's own, or has ceased to be.
func (in *inbox) recheck(changed func(netip.Addr) bool) (affected []types.NamespacedName) {
	if len(in.ranges) > 0 || in.viaGateway {
		return nil
	}
	for _, e := range in.entries {
		if slice := e.content.slice; slice != nil && slice.HasAddress(changed) {
			affected = append(affected, in.setContent(e, e.content)...)
		}
	}
	return affected
}

// rejections says, in order, what was not taken. permitted says whether a protected namespace is allowed.
func (in *inbox) rejections(permitted func(namespace string) bool) (reasons []string) {
	for _, name := range slices.Sorted(maps.Keys(in.rejected)) {
		e := in.rejected[name]
		switch key, _ := e.content.service(); {
		case e.refused != nil:
			reasons = append(reasons, fmt.Sprintf("%.100s: %v", name, e.refused))
		case policy.Protected(key.Namespace) && !permitted(key.Namespace):
			reasons = append(reasons, fmt.Sprintf("Service %s: importInto does not name namespace %s", key, key.Namespace))
		case e.dropped != nil:
			reasons = append(reasons, e.dropped.Error())
		}
	}
	return reasons
}
