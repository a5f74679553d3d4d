// Package exchange is what the gateway's benchmark and its Pod say to each other. A request is two lengths, and then as many
// bytes as the first says. The answer is as many as the second.
package exchange

import (
	"encoding/binary"
	"errors"
	"io"
	"net"
)

// SmallBytes is the size of a small request, which goes in one write.
const SmallBytes = 100

var zeros [256 << 10]byte

// Answer answers requests until the connection ends.
func Answer(conn net.Conn) {
	defer conn.Close()
	var header [16]byte
	for {
		_, err := io.ReadFull(conn, header[:])
		if err != nil || receive(conn, binary.BigEndian.Uint64(header[:])) != nil || send(conn, binary.BigEndian.Uint64(header[8:])) != nil {
			return
		}
	}
}

func send(conn net.Conn, size uint64) error {
	for size > 0 {
		n, err := conn.Write(zeros[:min(size, uint64(len(zeros)))])
		if size -= uint64(n); err != nil {
			return err
		}
	}
	return nil
}

func receive(conn net.Conn, size uint64) error {
	buffer := make([]byte, min(size, uint64(len(zeros))))
	for size > 0 {
		n, err := conn.Read(buffer[:min(size, uint64(len(buffer)))])
		if size -= uint64(n); err != nil {
			return err
		}
	}
	return nil
}

// Request sends some bytes, and reads an answer of some.
func Request(conn net.Conn, up, down uint64) error {
	first := min(up, SmallBytes)
	header := binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(nil, up), down)
	_, err := conn.Write(append(header, zeros[:first]...))
	return errors.Join(err, send(conn, up-first), receive(conn, down))
}
