package watch_test

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"time"

	"k8s.io/client-go/rest"

	"patchbay.dev/patchbay/internal/kube/watch"
)

// fakeServer is an API server with one Service. Like a real one, it accepts a watch
// from any version, and says nothing of what happened before that version.
// It is a transport, not a listener, so that tests can run it on a fake clock.
type fakeServer struct {
	mu sync.Mutex
	// name and version are the Service's, and version is the server's too.
	name, version string
	// streamsLists is true of a server that honours sendInitialEvents.
	streamsLists bool
	// neverEndsList leaves out the bookmark that ends a streamed list.
	neverEndsList bool
	// refusal, if set, is the status code of every answer.
	refusal int
	// beforeWatch, if set, is called once, when the next request to resume a watch has been sent.
	beforeWatch func()
	// streams has the query of each open watch.
	streams map[*io.PipeWriter]url.Values
	lists   int
}

func newFakeServer(streamsLists bool) *fakeServer {
	return &fakeServer{name: "before", version: "50", streamsLists: streamsLists, streams: map[*io.PipeWriter]url.Values{}}
}

func (s *fakeServer) server() watch.Server {
	return watch.Server{Config: &rest.Config{Host: "http://127.0.0.1", QPS: -1}, HTTPClient: &http.Client{Transport: s}}
}

func (s *fakeServer) locked(do func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	do()
}

// restore ends every watch cleanly, and is at once ready with other content.
func (s *fakeServer) restore(version string) {
	s.locked(func() {
		s.name, s.version = "restored", version
		s.endStreams()
	})
}

func (s *fakeServer) refuse(code int) {
	s.locked(func() {
		s.refusal = code
		s.endStreams()
	})
}

// withServiceStreams calls do for each watch that selects the Service.
func (s *fakeServer) withServiceStreams(do func(stream *io.PipeWriter, query url.Values)) {
	s.locked(func() {
		for stream, query := range s.streams {
			if !query.Has("fieldSelector") {
				do(stream, query)
			}
		}
	})
}

// edit gives the Service a new version, and sends it to those who watch it.
func (s *fakeServer) edit(version string) {
	s.locked(func() { s.version = version })
	s.withServiceStreams(func(stream *io.PipeWriter, _ url.Values) {
		_, _ = io.WriteString(stream, `{"type":"MODIFIED","object":`+s.service("{}")+"}")
	})
}

// dropBusyWatches ends only the watches that have events to deliver, as a real server does when a burst fills their buffers.
func (s *fakeServer) dropBusyWatches() {
	s.withServiceStreams(func(stream *io.PipeWriter, _ url.Values) { _ = stream.Close() })
}

func (s *fakeServer) endStreams() {
	for stream := range s.streams {
		_ = stream.Close()
	}
}

func (s *fakeServer) RoundTrip(request *http.Request) (*http.Response, error) {
	query := request.URL.Query()
	var beforeWatch func()
	if query.Has("timeoutSeconds") && !query.Has("sendInitialEvents") {
		s.locked(func() { beforeWatch, s.beforeWatch = s.beforeWatch, nil })
	}
	if beforeWatch != nil {
		beforeWatch()
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	response := &http.Response{StatusCode: http.StatusOK, Header: http.Header{"Content-Type": {"application/json"}}, Body: http.NoBody}
	switch {
	case s.refusal != 0:
		response.StatusCode = s.refusal
	case query.Has("sendInitialEvents") && !s.streamsLists:
		response.StatusCode = http.StatusUnprocessableEntity
	case query.Has("watch"):
		response.Body = s.stream(request)
	case query.Get("resourceVersion") > s.version:
		response.StatusCode = http.StatusGatewayTimeout
	default:
		s.lists++
		response.Body = io.NopCloser(strings.NewReader(fmt.Sprintf(
			`{"apiVersion":"v1","kind":"ServiceList","metadata":{"resourceVersion":%q},"items":[%s]}`, s.version, s.service("{}"))))
	}
	return response, nil
}

func (s *fakeServer) service(annotations string) string {
	return fmt.Sprintf(`{"apiVersion":"v1","kind":"Service","metadata":{"namespace":"shop","name":%q,"resourceVersion":%q,"annotations":%s}}`,
		s.name, s.version, annotations)
}

// stream ends at its timeoutSeconds, as a real one does.
func (s *fakeServer) stream(request *http.Request) io.ReadCloser {
	query, initial := request.URL.Query(), ""
	if query.Has("sendInitialEvents") {
		s.lists++
		initial = `{"type":"ADDED","object":` + s.service("{}") + "}"
		if !s.neverEndsList {
			initial += `{"type":"BOOKMARK","object":` + s.service(`{"k8s.io/initial-events-end":"true"}`) + "}"
		}
	}
	timeout, err := time.ParseDuration(query.Get("timeoutSeconds") + "s")
	if err != nil {
		timeout = 30 * time.Minute
	}
	reader, writer := io.Pipe()
	s.streams[writer] = query
	ctx, cancel := context.WithTimeout(request.Context(), timeout)
	context.AfterFunc(ctx, func() {
		_ = writer.Close()
		s.locked(func() { delete(s.streams, writer) })
	})
	return streamBody{io.MultiReader(strings.NewReader(initial), reader), cancel}
}

type streamBody struct {
	io.Reader
	cancel context.CancelFunc
}

func (b streamBody) Close() error {
	b.cancel()
	return nil
}
