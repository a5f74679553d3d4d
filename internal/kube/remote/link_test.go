package remote

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/go-logr/logr"
	"go.uber.org/goleak"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"
	ctrllog "sigs.k8s.io/controller-runtime/pkg/log"

	"patchbay.dev/patchbay/api/v1alpha1"
	"patchbay.dev/patchbay/internal/kube"
)

func TestMain(m *testing.M) {
	ctrllog.SetLogger(logr.Discard())
	m.Run()
}

func eventually(t *testing.T, what string, done func() bool) {
	t.Helper()
	condition := func(context.Context) (bool, error) { return done(), nil }
	if err := wait.PollUntilContextTimeout(context.Background(), 5*time.Millisecond, 2*time.Minute, true, condition); err != nil {
		t.Fatalf("gave up waiting for %s", what)
	}
}

// server answers as much as a link asks of an API server. Tokens that start with "good" may read its three Services.
type server struct {
	*httptest.Server
	down atomic.Bool
	// endless makes the list that fills a cache go on for ever.
	endless atomic.Bool
	watches atomic.Int32
}

func (s *server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Content-Type", "application/json")
	switch token, query := r.Header.Get("Authorization"), r.URL.Query(); {
	case s.down.Load():
		w.WriteHeader(http.StatusBadGateway)
	case token == "Bearer powerless":
		w.WriteHeader(http.StatusForbidden)
	case !strings.HasPrefix(token, "Bearer good"):
		w.WriteHeader(http.StatusUnauthorized)
	case query.Has("sendInitialEvents"):
		w.WriteHeader(http.StatusUnprocessableEntity)
	case s.endless.Load() && query.Has("limit"):
		for blank := []byte(strings.Repeat(" ", 1<<10)); r.Context().Err() == nil; {
			_, _ = w.Write(blank)
		}
	case query.Has("watch"):
		s.watches.Add(1)
		defer s.watches.Add(-1)
		_ = http.NewResponseController(w).Flush()
		<-r.Context().Done()
	default:
		list := corev1.ServiceList{
			TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "ServiceList"}, ListMeta: metav1.ListMeta{ResourceVersion: "1"},
		}
		for _, name := range []string{"a", "b", "c"} {
			list.Items = append(list.Items, corev1.Service{ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: name}})
		}
		_ = json.NewEncoder(w).Encode(list)
	}
}

func (s *server) kubeconfig(token string) []byte {
	authority := base64.StdEncoding.EncodeToString(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: s.Certificate().Raw}))
	return []byte(kubeconfigWith(fmt.Sprintf("server: %q, certificate-authority-data: %s", s.URL, authority), "token: "+token))
}

// open returns a server and a link without credentials. The test fails if a goroutine outlives them.
func open(t *testing.T, adjust func(*Target)) (*server, *Link) {
	before := goleak.IgnoreCurrent()
	s := &server{}
	s.Server = httptest.NewUnstartedServer(s)
	s.EnableHTTP2, s.Config.ErrorLog = true, log.New(t.Output(), "", 0)
	s.StartTLS()
	target := Target{
		Kinds:      []kube.Kind{kube.Services},
		Probe:      func(ctx context.Context, reader client.Reader) error { return reader.List(ctx, &corev1.ServiceList{}) },
		ProbeEvery: 50 * time.Millisecond,
		Attach:     func(context.Context, *Session) error { return nil },
		Changed:    func() {},
	}
	if adjust != nil {
		adjust(&target)
	}
	link := NewPool(context.Background(), nil).Open(target)
	t.Cleanup(func() {
		link.Close()
		eventually(t, "the watches to end", func() bool { return s.watches.Load() == 0 })
		s.Close()
		eventually(t, "every goroutine to end", func() bool { return goleak.Find(before) == nil })
	})
	return s, link
}

func awaitSession(t *testing.T, link *Link, not *Session) (session *Session) {
	t.Helper()
	eventually(t, "a session", func() bool {
		current, problem := link.State()
		session = current
		return session != nil && session != not && problem == nil
	})
	var list corev1.ServiceList
	if err := session.Client.List(t.Context(), &list); err != nil || len(list.Items) != 3 {
		t.Fatalf("the cache has %d Services: %v", len(list.Items), err)
	}
	return session
}

func awaitProblem(t *testing.T, link *Link, reason string) (session *Session) {
	t.Helper()
	eventually(t, reason, func() bool {
		current, problem := link.State()
		session = current
		return problem != nil && problem.Reason == reason
	})
	return session
}

func TestALinkReconnects(t *testing.T) {
	s, link := open(t, nil)
	link.SetKubeconfig(s.kubeconfig("good"))
	first := awaitSession(t, link, nil)
	s.down.Store(true)
	if awaitProblem(t, link, v1alpha1.ReasonUnreachable) != nil {
		t.Error("a cluster that is down still has a session")
	}
	s.down.Store(false)
	awaitSession(t, link, first)
}

func TestCredentialsAreSwappedWithoutAGap(t *testing.T) {
	var link *Link
	var swapping, gap atomic.Bool
	s, link := open(t, func(target *Target) {
		// Probes that time out on a busy machine would end the session for a reason of their own.
		target.ProbeEvery = time.Hour
		// This is the moment at which the old session has ended and the new one does not yet serve.
		target.Attach = func(context.Context, *Session) error {
			if session, _ := link.State(); session == nil && swapping.Load() {
				gap.Store(true)
			}
			return nil
		}
	})
	link.SetKubeconfig(s.kubeconfig("good"))
	first := awaitSession(t, link, nil)
	swapping.Store(true)

	link.SetKubeconfig(s.kubeconfig("wrong"))
	if awaitProblem(t, link, v1alpha1.ReasonUnauthorized) != first {
		t.Error("credentials that do not work ended the session of those that do")
	}
	link.SetKubeconfig(s.kubeconfig("good-too"))
	awaitSession(t, link, first)
	if gap.Load() || !first.Ended() {
		t.Errorf("there was a gap: %t; the old session ended: %t", gap.Load(), first.Ended())
	}
	eventually(t, "only the new session's watch and its canary", func() bool { return s.watches.Load() == 2 })
}

func TestProblemsNameTheirCause(t *testing.T) {
	s, link := open(t, func(target *Target) { target.Limits.Objects = 2 })
	for _, step := range []struct {
		kubeconfig []byte
		reason     string
	}{
		{[]byte("{"), v1alpha1.ReasonInvalidKubeconfig},
		{[]byte(kubeconfigWith(fmt.Sprintf("server: %q", s.URL), goodUser)), v1alpha1.ReasonUntrustedCertificate},
		{s.kubeconfig("wrong"), v1alpha1.ReasonUnauthorized},
		{s.kubeconfig("powerless"), v1alpha1.ReasonForbidden},
		{s.kubeconfig("good"), v1alpha1.ReasonTooLarge},
	} {
		link.SetKubeconfig(step.kubeconfig)
		if awaitProblem(t, link, step.reason) != nil {
			t.Errorf("there is a session despite %s", step.reason)
		}
	}
}

func TestAListThatNeverEndsIsGivenUp(t *testing.T) {
	s, link := open(t, func(target *Target) { target.Limits.MiB = 1 })
	s.endless.Store(true)
	link.SetKubeconfig(s.kubeconfig("good"))
	awaitProblem(t, link, v1alpha1.ReasonTooLarge)
	s.endless.Store(false)
	awaitSession(t, link, nil)
}
