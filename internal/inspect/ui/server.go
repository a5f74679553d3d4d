// Package ui serves the read-only page: plain files from the binary, and the
// inspection model as JSON. Its API is private to the page.
package ui

import (
	"context"
	"embed"
	"encoding/json"
	"errors"
	"io/fs"
	"net"
	"net/http"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/validation"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"patchbay.dev/patchbay/internal/inspect"
)

//go:embed page
var page embed.FS

// contentSecurityPolicy lets the page load only its own files, and makes the browser refuse to treat any string as markup.
const contentSecurityPolicy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'"

// Model is what the page shows.
type Model interface {
	Status() inspect.Status
	// Explain follows a name through the clusters of these contexts.
	Explain(ctx context.Context, key client.ObjectKey, contexts []string) inspect.Explanation
}

// Serve serves the page until ctx ends.
func Serve(ctx context.Context, listener net.Listener, model Model) error {
	server := &http.Server{Handler: Handler(model), ReadHeaderTimeout: 10 * time.Second}
	// The requests only read, so there is no need for a graceful shutdown.
	defer context.AfterFunc(ctx, func() { _ = server.Close() })()
	if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}

// Handler answers the page's requests, and refuses those that another site makes a browser send.
func Handler(model Model) http.Handler {
	files, _ := fs.Sub(page, "page") // the name is valid
	mux := http.NewServeMux()
	mux.Handle("GET /", http.FileServerFS(files))
	mux.HandleFunc("GET /api/overview", func(w http.ResponseWriter, _ *http.Request) {
		writeJSON(w, overviewOf(model.Status()))
	})
	mux.HandleFunc("GET /api/explain", func(w http.ResponseWriter, r *http.Request) {
		query := r.URL.Query()
		key := client.ObjectKey{Namespace: query.Get("namespace"), Name: query.Get("name")}
		if len(validation.IsDNS1123Label(key.Namespace)) > 0 || key.Name == "" || len(key.Name) > validation.DNS1123SubdomainMaxLength {
			http.Error(w, "namespace and name must be those of a Kubernetes object", http.StatusBadRequest)
			return
		}
		writeJSON(w, model.Explain(r.Context(), key, contextsFor(model.Status(), key, query.Get("from"))))
	})
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		for name, value := range map[string]string{
			"Content-Security-Policy": contentSecurityPolicy, "Cross-Origin-Resource-Policy": "same-origin",
			"X-Content-Type-Options": "nosniff", "Referrer-Policy": "no-referrer", "Cache-Control": "no-store",
		} {
			w.Header().Set(name, value)
		}
		site := r.Header.Get("Sec-Fetch-Site")
		switch {
		case !isLoopback(r.Host):
			http.Error(w, "this page answers only to localhost and 127.0.0.1", http.StatusForbidden)
		case strings.HasPrefix(r.URL.Path, "/api/") && site != "" && site != "same-origin" && site != "none":
			http.Error(w, "only the page itself may ask for this", http.StatusForbidden)
		default:
			mux.ServeHTTP(w, r)
		}
	})
}

// isLoopback checks the Host header to prevent DNS rebinding, in which another site points its own name at 127.0.0.1.
// Any port is allowed, so that SSH tunnels work.
func isLoopback(host string) bool {
	if name, _, err := net.SplitHostPort(host); err == nil {
		host = name
	}
	return strings.EqualFold(host, "localhost") || host == "127.0.0.1" || host == "::1" || host == "[::1]"
}

func writeJSON[T any](w http.ResponseWriter, body T) {
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(body) // it fails only if the browser has gone
}
