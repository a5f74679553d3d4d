package latticetest

import (
	"cmp"
	"encoding/json"
	"maps"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// The API's limits, and its default quotas.
const (
	maxBatch   = 100
	maxTags    = 50
	maxTargets = 1000
	maxGroups  = 500
)

var validName = regexp.MustCompile(`^[a-z0-9]+(-[a-z0-9]+)*$`)

// tokenUse records the first request and reply for a client token. It is kept after the group is deleted.
type tokenUse struct {
	parameters string
	reply      reply
}

func (s *Server) create(in request) (reply, *apiError) {
	if apiErr := validateCreate(in); apiErr != nil {
		return nil, apiErr
	}
	parameters, err := json.Marshal(in)
	if err != nil {
		return nil, invalid("%v", err)
	}
	first, used := s.tokens[in.ClientToken]
	switch {
	case used && first.parameters == string(parameters):
		return first.reply, nil
	case used:
		return nil, invalid("the client token was used with other parameters")
	case s.groups[in.Name] != nil:
		return nil, conflict("A target group of that name exists")
	case len(s.groups) >= maxGroups:
		return nil, overQuota("Too many target groups")
	}
	in.group = s.add(in.Name, *in.Config, in.Tags)
	out, _ := get(in)
	s.tokens[in.ClientToken] = tokenUse{string(parameters), out}
	return out, nil
}

func validateCreate(in request) *apiError {
	switch {
	case len(in.Name) < 3 || len(in.Name) > 128 || !validName.MatchString(in.Name) || strings.HasPrefix(in.Name, "tg-"):
		return invalid("bad name %q", in.Name)
	case len(in.ClientToken) < 1 || len(in.ClientToken) > 64:
		return invalid("bad client token %q", in.ClientToken)
	case in.Type != "IP" || in.Config == nil || !strings.HasPrefix(in.Config.VPC, "vpc-") || in.Config.Port < 1 ||
		in.Config.Port > 65535:
		return invalid("an IP group needs a VPC and a port")
	case in.Config.Protocol == "TCP" && in.Config.ProtocolVersion != "":
		return invalid("TCP has no protocol version")
	case len(in.Tags) > maxTags:
		return invalid("%d tags", len(in.Tags))
	}
	return in.Config.HealthCheck.validate()
}

func (h *HealthCheck) validate() *apiError {
	outside := func(value *int, low, high int) bool { return value != nil && (*value < low || *value > high) }
	if h != nil && (outside(h.Interval, 5, 300) || outside(h.Timeout, 1, 120) || outside(h.Healthy, 2, 10) ||
		outside(h.Unhealthy, 2, 10) || outside(h.Port, 0, 65535)) {
		return invalid("a health check setting is out of range")
	}
	return nil
}

// merge returns h with the fields that a request sets.
func (h *HealthCheck) merge(set *HealthCheck) *HealthCheck {
	if set == nil {
		return h
	}
	return &HealthCheck{
		Enabled: cmp.Or(set.Enabled, h.Enabled), Protocol: cmp.Or(set.Protocol, h.Protocol),
		ProtocolVersion: cmp.Or(set.ProtocolVersion, h.ProtocolVersion),
		Port:            cmp.Or(set.Port, h.Port), Path: cmp.Or(set.Path, h.Path), Matcher: cmp.Or(set.Matcher, h.Matcher),
		Interval: cmp.Or(set.Interval, h.Interval), Timeout: cmp.Or(set.Timeout, h.Timeout),
		Healthy: cmp.Or(set.Healthy, h.Healthy), Unhealthy: cmp.Or(set.Unhealthy, h.Unhealthy),
	}
}

func summary(group *Group) reply {
	out := reply{"arn": group.ARN, "id": path.Base(group.ARN), "name": group.Name, "type": group.Type, "status": group.Status}
	if len(group.Services) > 0 {
		out["serviceArns"] = group.Services
	}
	return out
}

func get(in request) (reply, *apiError) {
	out := summary(in.group)
	out["config"] = in.group.Config
	if strings.HasSuffix(in.group.Status, "_FAILED") {
		out["failureMessage"] = "An internal step failed"
	}
	return out, nil
}

// list leaves out tags and protocol versions, as AWS does.
func (s *Server) list(in request) (reply, *apiError) {
	return page(in, slices.Sorted(maps.Keys(s.groups)), func(name string) reply { return summary(s.groups[name]) })
}

// page returns one page of the sorted keys. Its nextToken is the last key on the page.
func page(in request, keys []string, item func(key string) reply) (reply, *apiError) {
	query := in.http.URL.Query()
	size, err := strconv.Atoi(cmp.Or(query.Get("maxResults"), "10"))
	if err != nil || size < 1 || size > maxBatch {
		return nil, invalid("maxResults is %q", query.Get("maxResults"))
	}
	after := query.Get("nextToken")
	keys = slices.DeleteFunc(keys, func(key string) bool { return key <= after })
	out, items := reply{}, []reply{}
	if len(keys) > size {
		keys = keys[:size]
		out["nextToken"] = keys[size-1]
	}
	for _, key := range keys {
		items = append(items, item(key))
	}
	out["items"] = items
	return out, nil
}

func update(in request) (reply, *apiError) {
	if in.HealthCheck == nil || in.Config != nil {
		return nil, invalid("only the health check can change")
	}
	if apiErr := in.HealthCheck.validate(); apiErr != nil {
		return nil, apiErr
	}
	in.group.Config.HealthCheck = in.group.Config.HealthCheck.merge(in.HealthCheck)
	return get(in)
}

func remove(in request) (reply, *apiError) {
	group := in.group
	switch {
	case len(group.Services) > 0:
		return nil, conflict("The target group is used by a listener rule")
	case group.Status == "CREATE_IN_PROGRESS":
		return nil, conflict("The target group is being created")
	case len(group.Registered()) > 0 || slices.Contains(slices.Collect(maps.Values(group.Targets)), Draining):
		return nil, conflict("The target group has targets")
	}
	group.Status = "DELETE_IN_PROGRESS"
	return summary(group), nil
}

func listTags(in request) (reply, *apiError) { return reply{"tags": in.group.Tags}, nil }

func tag(in request) (reply, *apiError) {
	merged := maps.Clone(in.group.Tags)
	maps.Copy(merged, in.Tags)
	if len(merged) > maxTags {
		return nil, overQuota("Too many tags")
	}
	in.group.Tags = merged
	return reply{}, nil
}

func untag(in request) (reply, *apiError) {
	for _, key := range in.http.URL.Query()["tagKeys"] {
		delete(in.group.Tags, key)
	}
	return reply{}, nil
}
