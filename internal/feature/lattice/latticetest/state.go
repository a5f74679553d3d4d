package latticetest

import (
	"fmt"
	"maps"
	"slices"
)

// Phase is a stage in a target's lifecycle. The status that ListTargets shows also depends on the group.
type Phase int

// The phases, in order. Advance moves a target to the next phase, unless it is Checked.
const (
	New Phase = iota
	Checked
	Draining
	// Lingering targets are deregistered and drained, but still listed as UNUSED.
	Lingering
)

// Group is a target group.
type Group struct {
	Name, ARN, Type, Status string
	Config                  Config
	Tags                    map[string]string
	// Targets are by ADDRESS:PORT.
	Targets map[string]Phase

	// Services are those with a listener rule that uses the group.
	Services []string
	// Unhealthy targets fail their health checks.
	Unhealthy []string
	// Refused targets are listed as unsuccessful when registered or deregistered.
	Refused []string
	// Frozen groups are skipped by Advance.
	Frozen bool
	// FailTransition makes the creation or deletion in progress fail.
	FailTransition bool
}

// Config is a group's configuration, as on the wire.
type Config struct {
	VPC             string       `json:"vpcIdentifier"`
	IPAddressType   string       `json:"ipAddressType,omitempty"`
	Port            int          `json:"port"`
	Protocol        string       `json:"protocol"`
	ProtocolVersion string       `json:"protocolVersion,omitempty"`
	HealthCheck     *HealthCheck `json:"healthCheck,omitempty"`
}

// HealthCheck is a health check, as on the wire.
type HealthCheck struct {
	Enabled         *bool    `json:"enabled,omitempty"`
	Protocol        string   `json:"protocol,omitempty"`
	ProtocolVersion string   `json:"protocolVersion,omitempty"`
	Port            *int     `json:"port,omitempty"`
	Path            string   `json:"path,omitempty"`
	Matcher         *Matcher `json:"matcher,omitempty"`
	Interval        *int     `json:"healthCheckIntervalSeconds,omitempty"`
	Timeout         *int     `json:"healthCheckTimeoutSeconds,omitempty"`
	Healthy         *int     `json:"healthyThresholdCount,omitempty"`
	Unhealthy       *int     `json:"unhealthyThresholdCount,omitempty"`
}

// Matcher says which replies are healthy.
type Matcher struct {
	HTTPCode string `json:"httpCode"`
}

// Registered returns, sorted, the targets that can get traffic.
func (g Group) Registered() []string {
	var registered []string
	for target, phase := range g.Targets {
		if phase <= Checked {
			registered = append(registered, target)
		}
	}
	slices.Sort(registered)
	return registered
}

// state is what ListTargets shows.
func (g Group) state(target string) string {
	switch phase := g.Targets[target]; {
	case phase == Lingering || len(g.Services) == 0:
		return "UNUSED"
	case phase == Draining:
		return "DRAINING"
	case !*g.Config.HealthCheck.Enabled:
		return "UNAVAILABLE"
	case phase == New:
		return "INITIAL"
	case slices.Contains(g.Unhealthy, target):
		return "UNHEALTHY"
	}
	return "HEALTHY"
}

// Advance simulates time passing: each group and target that is in a transitional state takes one step.
func (s *Server) Advance() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for name, group := range s.groups {
		if group.Frozen {
			continue
		}
		switch {
		case group.Status == "CREATE_IN_PROGRESS" && group.FailTransition:
			group.Status, group.FailTransition = "CREATE_FAILED", false
		case group.Status == "CREATE_IN_PROGRESS":
			group.Status = "ACTIVE"
		case group.Status == "DELETE_IN_PROGRESS" && group.FailTransition:
			group.Status, group.FailTransition = "DELETE_FAILED", false
		case group.Status == "DELETE_IN_PROGRESS":
			delete(s.groups, name)
		}
		for target, phase := range group.Targets {
			if phase == Lingering {
				delete(group.Targets, target)
			} else if phase != Checked {
				group.Targets[target]++
			}
		}
	}
}

// Add makes an active IPv4 group, as another tool would, and returns its ARN.
func (s *Server) Add(name string, tags map[string]string) string {
	s.mu.Lock()
	defer s.mu.Unlock()
	group := s.add(name, Config{VPC: "vpc-0123456789abcdef0", Port: 80, Protocol: "HTTP", ProtocolVersion: "HTTP1"}, tags)
	group.Status = "ACTIVE"
	return group.ARN
}

func (s *Server) add(name string, config Config, tags map[string]string) *Group {
	s.created++
	defaults := &HealthCheck{Enabled: new(config.ProtocolVersion == "HTTP1")}
	config.HealthCheck = defaults.merge(config.HealthCheck)
	group := &Group{
		Name: name, ARN: fmt.Sprintf("arn:aws:vpc-lattice:%s:123456789012:targetgroup/tg-%017x", Region, s.created),
		Type: "IP", Status: "CREATE_IN_PROGRESS", Config: config, Tags: map[string]string{}, Targets: map[string]Phase{},
	}
	maps.Copy(group.Tags, tags)
	s.groups[name] = group
	return group
}

// Group returns a copy of the group of an ARN.
func (s *Server) Group(arn string) (Group, bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	group := s.find(arn)
	if group == nil {
		return Group{}, false
	}
	copied := *group
	copied.Tags, copied.Targets = maps.Clone(group.Tags), maps.Clone(group.Targets)
	copied.Config.HealthCheck = new(*group.Config.HealthCheck)
	return copied, true
}

// Edit changes a group directly, without an API call, to simulate drift.
func (s *Server) Edit(arn string, change func(*Group)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if group := s.find(arn); group != nil {
		change(group)
	} else {
		s.t.Errorf("there is no group %q to edit", arn)
	}
}

// Remove deletes a group at once, without an API call.
func (s *Server) Remove(arn string) {
	s.Edit(arn, func(group *Group) { delete(s.groups, group.Name) })
}

// GroupCount is the number of groups that exist.
func (s *Server) GroupCount() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return len(s.groups)
}
