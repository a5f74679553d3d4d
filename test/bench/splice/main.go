// Splice is the floor that the gateway is measured against: a TCP relay with no encryption, whose bytes stay in the kernel.
//
//	splice LISTEN TARGET
package main

import (
	"context"
	"io"
	"log"
	"net"
	"os"
)

func main() {
	if len(os.Args) != 3 {
		log.Fatal("usage: splice LISTEN TARGET")
	}
	listener, err := new(net.ListenConfig).Listen(context.Background(), "tcp", os.Args[1])
	for err == nil {
		var client net.Conn
		if client, err = listener.Accept(); err == nil {
			go relay(client.(*net.TCPConn), os.Args[2])
		}
	}
	log.Fatal(err)
}

func relay(client *net.TCPConn, target string) {
	defer client.Close()
	conn, err := new(net.Dialer).DialContext(context.Background(), "tcp", target)
	if err != nil {
		return
	}
	defer conn.Close()
	done := make(chan struct{})
	go func() { pass(conn.(*net.TCPConn), client); close(done) }()
	pass(client, conn.(*net.TCPConn))
	<-done
}

func pass(to, from *net.TCPConn) {
	_, _ = io.Copy(to, from)
	_ = to.CloseWrite()
}
