package latticetest

import (
	"maps"
	"net"
	"net/netip"
	"slices"
	"strconv"
)

type wireTarget struct {
	ID   string `json:"id"`
	Port int    `json:"port"`
}

func (t wireTarget) String() string { return net.JoinHostPort(t.ID, strconv.Itoa(t.Port)) }

func listTargets(in request) (reply, *apiError) {
	return page(in, slices.Sorted(maps.Keys(in.group.Targets)), func(key string) reply {
		target := netip.MustParseAddrPort(key)
		return reply{"id": target.Addr().String(), "port": target.Port(), "status": in.group.state(key)}
	})
}

func register(in request) (reply, *apiError) {
	group := in.group
	if apiErr := validateBatch(in); apiErr != nil {
		return nil, apiErr
	}
	isNew := func(target string) bool {
		phase, listed := group.Targets[target]
		return !listed || phase > Checked
	}
	count := len(group.Registered())
	for _, target := range in.Targets {
		if isNew(target.String()) {
			count++
		}
	}
	if count > maxTargets {
		return nil, overQuota("Too many targets in the group")
	}
	return applyToTargets(in, func(target string) {
		if isNew(target) {
			group.Targets[target] = New
		}
	}), nil
}

func deregister(in request) (reply, *apiError) {
	if apiErr := validateBatch(in); apiErr != nil {
		return nil, apiErr
	}
	return applyToTargets(in, func(target string) {
		if phase, listed := in.group.Targets[target]; listed && phase <= Checked {
			in.group.Targets[target] = Draining
		}
	}), nil
}

func validateBatch(in request) *apiError {
	if len(in.Targets) < 1 || len(in.Targets) > maxBatch {
		return invalid("%d targets in one call", len(in.Targets))
	}
	seen := map[wireTarget]bool{}
	for _, target := range in.Targets {
		parsed, err := netip.ParseAddrPort(target.String())
		if err != nil || parsed.Port() == 0 || parsed.Addr().Is6() != (in.group.Config.IPAddressType == "IPV6") ||
			seen[target] {
			return invalid("bad or repeated target %s", target)
		}
		seen[target] = true
	}
	if in.group.Status != "ACTIVE" && in.group.Status != "DELETE_FAILED" {
		return conflict("The target group is " + in.group.Status)
	}
	return nil
}

// applyToTargets calls change for each target that is not in Group.Refused, and replies with the successful and the
// unsuccessful targets.
func applyToTargets(in request, change func(target string)) reply {
	successful, unsuccessful := []wireTarget{}, []reply{}
	for _, target := range in.Targets {
		if slices.Contains(in.group.Refused, target.String()) {
			unsuccessful = append(unsuccessful, reply{
				"id": target.ID, "port": target.Port, "failureCode": "Refused", "failureMessage": "Not this one",
			})
			continue
		}
		change(target.String())
		successful = append(successful, target)
	}
	return reply{"successful": successful, "unsuccessful": unsuccessful}
}
