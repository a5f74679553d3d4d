// Package latticetest is a fake Amazon VPC Lattice API that the real SDK calls over loopback HTTP. It follows the
// API's documented rules and reported quirks, and shares no code with the client. It has no clock: groups and
// targets change state when Advance is called.
package latticetest

import (
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
)

// Region is the region that requests must be signed for.
const Region = "us-west-2"

// Fault is a way for a call to go wrong.
type Fault int

// The faults. Only LoseReply lets the call take effect.
const (
	None Fault = iota
	Throttle
	ServerError
	Deny
	LoseRequest
	LoseReply
)

// Call is one request.
type Call struct {
	Operation string
	// Group is the name of the group that the call is about, if it has one.
	Group string
	// Targets are those registered or deregistered, as ADDRESS:PORT.
	Targets []string
}

// IsWrite reports whether the call asks for a change.
func (c Call) IsWrite() bool {
	return !strings.HasPrefix(c.Operation, "Get") && !strings.HasPrefix(c.Operation, "List")
}

// T is the part of testing.TB that a Server needs.
type T interface {
	Errorf(format string, args ...any)
	Cleanup(func())
}

// Server is one AWS account in one region.
type Server struct {
	URL string

	t          T
	mu         sync.Mutex
	groups     map[string]*Group // by name
	tokens     map[string]tokenUse
	created    int
	calls      []Call
	intercepts []*func(Call) Fault
}

// Start starts a server that runs until the test ends. A request that AWS would reject as malformed also fails the
// test, since no retry could fix it.
func Start(t T) *Server {
	s := &Server{t: t, groups: map[string]*Group{}, tokens: map[string]tokenUse{}}
	mux := http.NewServeMux()
	for pattern, op := range map[string]operation{
		"POST /targetgroups":                        {"CreateTargetGroup", s.create},
		"GET /targetgroups":                         {"ListTargetGroups", s.list},
		"GET /targetgroups/{id}":                    {"GetTargetGroup", get},
		"PATCH /targetgroups/{id}":                  {"UpdateTargetGroup", update},
		"DELETE /targetgroups/{id}":                 {"DeleteTargetGroup", remove},
		"POST /targetgroups/{id}/listtargets":       {"ListTargets", listTargets},
		"POST /targetgroups/{id}/registertargets":   {"RegisterTargets", register},
		"POST /targetgroups/{id}/deregistertargets": {"DeregisterTargets", deregister},
		"GET /tags/{id}":                            {"ListTagsForResource", listTags},
		"POST /tags/{id}":                           {"TagResource", tag},
		"DELETE /tags/{id}":                         {"UntagResource", untag},
	} {
		mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) { s.serve(w, r, op) })
	}
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)
	s.URL = server.URL
	return s
}

// Env is the environment that points the SDK at this server and at nothing else.
func (s *Server) Env() []string {
	return []string{
		"AWS_ENDPOINT_URL=" + s.URL, "AWS_REGION=" + Region, "AWS_EC2_METADATA_DISABLED=true",
		"AWS_ACCESS_KEY_ID=test", "AWS_SECRET_ACCESS_KEY=test",
	}
}

// Intercept calls decide before each call is handled, to choose a fault for it, until stop is called. decide may
// block.
func (s *Server) Intercept(decide func(Call) Fault) (stop func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.intercepts = append(s.intercepts, &decide)
	return func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.intercepts = slices.DeleteFunc(slices.Clone(s.intercepts), func(f *func(Call) Fault) bool { return f == &decide })
	}
}

// Calls returns every call so far, including those that failed.
func (s *Server) Calls() []Call {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.calls)
}

// GroupsCreated counts the groups that were ever created.
func (s *Server) GroupsCreated() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.created
}

type operation struct {
	name   string
	handle func(request) (reply, *apiError)
}

// request has the fields of every operation.
type request struct {
	Name        string            `json:"name"`
	Type        string            `json:"type"`
	ClientToken string            `json:"clientToken"`
	Config      *Config           `json:"config"`
	Tags        map[string]string `json:"tags"`
	HealthCheck *HealthCheck      `json:"healthCheck"`
	Targets     []wireTarget      `json:"targets"`

	http  *http.Request
	group *Group
}

// reply is a JSON object.
type reply map[string]any

type apiError struct {
	status        int
	code, message string
}

func invalid(format string, args ...any) *apiError {
	return &apiError{http.StatusBadRequest, "ValidationException", fmt.Sprintf(format, args...)}
}

func conflict(message string) *apiError {
	return &apiError{http.StatusConflict, "ConflictException", message}
}

func overQuota(message string) *apiError {
	return &apiError{http.StatusPaymentRequired, "ServiceQuotaExceededException", message}
}

var faultErrors = map[Fault]*apiError{
	Throttle:    {http.StatusTooManyRequests, "ThrottlingException", "Rate exceeded"},
	ServerError: {http.StatusInternalServerError, "InternalServerException", "Something went wrong"},
	Deny:        {http.StatusForbidden, "AccessDeniedException", "No policy allows this"},
}

func (s *Server) serve(w http.ResponseWriter, r *http.Request, op operation) {
	in := request{http: r}
	body, err := io.ReadAll(r.Body)
	if err != nil {
		return // The client has gone.
	}
	if len(body) > 0 {
		decoder := json.NewDecoder(strings.NewReader(string(body)))
		decoder.DisallowUnknownFields()
		err = decoder.Decode(&in)
	}
	if err != nil || !strings.Contains(r.Header.Get("Authorization"), "/"+Region+"/vpc-lattice/aws4_request") {
		s.t.Errorf("%s: the request is unsigned or malformed (%v): %s", op.name, err, body)
	}

	fault := s.recordCall(op, in)
	apiErr := faultErrors[fault]
	var out []byte
	if fault == None || fault == LoseReply {
		out, apiErr = s.handle(op, in)
	}
	if fault == LoseRequest || fault == LoseReply {
		panic(http.ErrAbortHandler)
	}
	w.Header().Set("Content-Type", "application/json")
	if apiErr != nil {
		w.Header().Set("X-Amzn-Errortype", apiErr.code)
		w.Header().Set("X-Amzn-Requestid", fmt.Sprint(len(s.Calls())))
		w.WriteHeader(apiErr.status)
		out = s.encode(reply{"message": apiErr.message})
	}
	_, _ = w.Write(out)
}

// recordCall records a call, and returns the fault that the intercepts choose for it.
func (s *Server) recordCall(op operation, in request) Fault {
	call := Call{Operation: op.name, Group: in.Name}
	for _, target := range in.Targets {
		call.Targets = append(call.Targets, target.String())
	}
	s.mu.Lock()
	if group := s.find(in.http.PathValue("id")); group != nil {
		call.Group = group.Name
	}
	s.calls = append(s.calls, call)
	intercepts := s.intercepts
	s.mu.Unlock()
	for _, decide := range intercepts {
		if fault := (*decide)(call); fault != None {
			return fault
		}
	}
	return None
}

func (s *Server) handle(op operation, in request) ([]byte, *apiError) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if id := in.http.PathValue("id"); id != "" {
		in.group = s.find(id)
		if in.group == nil {
			return nil, &apiError{http.StatusNotFound, "ResourceNotFoundException", "No such target group"}
		}
	}
	out, apiErr := op.handle(in)
	if apiErr != nil && apiErr.status == http.StatusBadRequest {
		s.t.Errorf("%s broke a rule of the API: %s", op.name, apiErr.message)
	}
	return s.encode(out), apiErr
}

func (s *Server) encode(out reply) []byte {
	encoded, err := json.Marshal(out)
	if err != nil {
		s.t.Errorf("encoding a reply: %v", err)
	}
	return encoded
}

// find returns the group with an ID or an ARN, or nil.
func (s *Server) find(id string) *Group {
	for group := range maps.Values(s.groups) {
		if group.ARN == id || strings.HasSuffix(group.ARN, "/"+id) {
			return group
		}
	}
	return nil
}
