package derive

import (
	"net/url"
	"regexp"

	"patchbay.dev/patchbay/api/v1alpha1"
)

// outboxPath matches the only API paths that a peer may read.
var outboxPath = regexp.MustCompile(`^/apis/(patchbay\.dev/v1alpha1|discovery\.k8s\.io/v1|coordination\.k8s\.io/v1)/namespaces/` +
	v1alpha1.OutboxPrefix + `([-a-z0-9]{1,50})/(publishedservices|endpointslices|leases|leases/` + v1alpha1.HeartbeatLease + `)$`)

var groupOf = map[string]string{
	"publishedservices": "patchbay.dev/v1alpha1", "endpointslices": "discovery.k8s.io/v1",
	"leases": "coordination.k8s.io/v1", "leases/" + v1alpha1.HeartbeatLease: "coordination.k8s.io/v1",
}

// outboxParameters are those of a list or a watch, each with the values that it may have.
var outboxParameters = func() map[string]*regexp.Regexp {
	number, boolean := regexp.MustCompile(`^[0-9]{0,20}$`), regexp.MustCompile(`^(true|false)$`)
	return map[string]*regexp.Regexp{
		"watch": boolean, "allowWatchBookmarks": boolean, "sendInitialEvents": boolean,
		"limit": number, "resourceVersion": number, "timeoutSeconds": number,
		"resourceVersionMatch": regexp.MustCompile(`^NotOlderThan$`),
		"timeout":              regexp.MustCompile(`^[.0-9hms]{1,30}$`),
		"continue":             regexp.MustCompile(`^[-_=0-9A-Za-z]*$`),
		"fieldSelector":        regexp.MustCompile(`^metadata\.name=[- a-z]{1,63}$`),
	}
}()

// OutboxRequest checks the URL of a peer's GET. It returns the federation whose outbox that reads, and a URL for the API
// server that is built from the checked parts alone.
func OutboxRequest(asked *url.URL) (federation string, clean *url.URL, ok bool) {
	parts := outboxPath.FindStringSubmatch(asked.EscapedPath())
	query, err := url.ParseQuery(asked.RawQuery)
	if parts == nil || groupOf[parts[3]] != parts[1] || err != nil {
		return "", nil, false
	}
	for name, values := range query {
		if allowed := outboxParameters[name]; allowed == nil || len(values) != 1 || !allowed.MatchString(values[0]) {
			return "", nil, false
		}
	}
	if parts[3] == "leases" && query.Get("fieldSelector") != "metadata.name="+v1alpha1.HeartbeatLease {
		return "", nil, false
	}
	return parts[2], &url.URL{Path: parts[0], RawQuery: query.Encode()}, true
}
