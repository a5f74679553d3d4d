// Pod is the backend of the gateway's benchmark. It is a process of its own, so that its open files are not the client's.
//
//	pod LISTEN
package main

import (
	"context"
	"log"
	"net"
	"os"

	"patchbay.dev/patchbay/test/bench/exchange"
)

func main() {
	if len(os.Args) != 2 {
		log.Fatal("usage: pod LISTEN")
	}
	listener, err := new(net.ListenConfig).Listen(context.Background(), "tcp", os.Args[1])
	for err == nil {
		var client net.Conn
		if client, err = listener.Accept(); err == nil {
			go exchange.Answer(client)
		}
	}
	log.Fatal(err)
}
