// Command probe is the workload of the end-to-end tests. As a server it answers
// with its one argument. As a client it makes requests and lookups on the
// tests' behalf, from its Pod's place in the network and with its Pod's DNS.
package main

import (
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"time"
)

func main() {
	if len(os.Args) != 3 {
		log.Fatal("usage: probe PORT ANSWER")
	}
	// Keep serving until the grace period ends, as a well-behaved server does while its endpoint is removed.
	signal.Ignore(syscall.SIGTERM)

	handle("/{$}", func(*http.Request) (string, error) { return os.Args[2], nil })
	handle("/fetch", fetch)
	handle("/lookup", func(r *http.Request) (string, error) {
		addresses, err := net.DefaultResolver.LookupHost(r.Context(), r.FormValue("q"))
		return strings.Join(addresses, " "), err
	})
	handle("/reverse", func(r *http.Request) (string, error) {
		names, err := net.DefaultResolver.LookupAddr(r.Context(), r.FormValue("q"))
		return strings.Join(names, " "), err
	})
	server := &http.Server{Addr: ":" + os.Args[1], ReadHeaderTimeout: time.Minute}
	log.Fatal(server.ListenAndServe())
}

func handle(pattern string, answer func(*http.Request) (string, error)) {
	http.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
		text, err := answer(r)
		if err != nil {
			http.Error(w, err.Error(), http.StatusBadGateway)
			return
		}
		w.Header().Set("Content-Type", "text/plain")
		_, _ = io.WriteString(w, text)
	})
}

// Each request opens a connection, so that kube-proxy chooses again and no retry hides a failure.
var client = &http.Client{Timeout: 10 * time.Second, Transport: &http.Transport{DisableKeepAlives: true}}

func fetch(r *http.Request) (string, error) {
	request, err := http.NewRequestWithContext(r.Context(), http.MethodGet, "http://"+r.FormValue("q")+"/", http.NoBody)
	if err != nil {
		return "", err
	}
	response, err := client.Do(request)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return "", fmt.Errorf("status %s", response.Status)
	}
	body, err := io.ReadAll(response.Body)
	return string(body), err
}
