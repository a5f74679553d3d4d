package tunnel

import (
	"bufio"
	"encoding/binary"
	"errors"
	"io"
	"sync"
	"sync/atomic"
)

// A flow's bytes go as chunks: a length, and that much data. A datagram is one chunk. HTTP/2 has its own end of a stream,
// but net/http cannot send that and go on reading. So the end of one direction is a chunk too, and a stream that ends
// without it was cut.
const (
	chunkHeaderBytes = 4
	endOfData        = 1<<32 - 1
	maxDatagramBytes = 1<<16 - 1

	largeBufferBytes = 256 << 10
	smallBufferBytes = 8 << 10
	// maxLargeBuffers is how many one account's flows may hold. Blocked flows keep theirs, and the rest then use small ones.
	maxLargeBuffers = 128
	// chunkReadAhead lets a short chunk and its header be read at once.
	chunkReadAhead = 512
)

var (
	endChunk = binary.BigEndian.AppendUint32(nil, endOfData)

	errDatagramTooLong = errors.New("a datagram is too long")

	largeBuffers = sync.Pool{New: func() any { return new([largeBufferBytes]byte) }}
	smallBuffers = sync.Pool{New: func() any { return new([smallBufferBytes]byte) }}
)

// buffers lends a flow a buffer while it has data to pass on. An idle flow has none.
type buffers struct{ large atomic.Int32 }

func (b *buffers) take(atLeast int) []byte {
	if b.large.Add(1) <= maxLargeBuffers || atLeast > smallBufferBytes {
		return largeBuffers.Get().(*[largeBufferBytes]byte)[:]
	}
	b.large.Add(-1)
	return smallBuffers.Get().(*[smallBufferBytes]byte)[:]
}

// give takes back any slice of a buffer that starts where it does. It ignores a slice that is not of one.
func (b *buffers) give(buffer []byte) {
	switch buffer = buffer[:cap(buffer)]; len(buffer) {
	case largeBufferBytes:
		b.large.Add(-1)
		largeBuffers.Put((*[largeBufferBytes]byte)(buffer))
	case smallBufferBytes:
		smallBuffers.Put((*[smallBufferBytes]byte)(buffer))
	}
}

// forget is give for a buffer that may still be in use.
func (b *buffers) forget(buffer []byte) {
	if cap(buffer) == largeBufferBytes {
		b.large.Add(-1)
	}
}

// ownCopy returns a copy that give will ignore.
func ownCopy(chunk []byte) []byte {
	return append(make([]byte, 0, len(chunk)|1), chunk...)
}

// nextChunk waits for what the socket has next, of a TCP socket at most limit bytes. Pass the chunk to give afterwards.
// The last is endChunk, and comes with io.EOF.
func nextChunk(socket Socket, lender *buffers, limit int) ([]byte, error) {
	if err := socket.AwaitData(); err != nil {
		return nil, err
	}
	atLeast := 0
	if socket.Datagrams() {
		atLeast, limit = chunkHeaderBytes+maxDatagramBytes, largeBufferBytes
	}
	buffer := lender.take(atLeast)
	n, err := socket.Read(buffer[chunkHeaderBytes:min(len(buffer), limit)])
	chunk := buffer[:chunkHeaderBytes+n]
	binary.BigEndian.PutUint32(chunk, uint32(n))
	switch {
	case errors.Is(err, io.EOF):
		chunk = endChunk
	case err != nil:
		chunk = nil
	case socket.Datagrams():
		// A datagram's buffer is not counted against the limit, so it must not be kept by a flow that blocks.
		chunk = ownCopy(chunk)
	default:
		return chunk, nil
	}
	lender.give(buffer)
	return chunk, err
}

// socketError is a failure of the local socket, and not of the link.
type socketError struct{ error }

func (socketError) Unwrap() error { return ConnectionReset }

// deliver writes chunks to a socket until their end, and calls count for each write. It then reads on to the end of the
// stream, which comes when the other side has finished too.
func deliver(socket Socket, from io.Reader, lender *buffers, count func(int)) error {
	chunks := bufio.NewReaderSize(from, chunkReadAhead)
	var header [chunkHeaderBytes]byte
	for {
		if _, err := io.ReadFull(chunks, header[:]); err != nil {
			return err
		}
		var err error
		switch size := binary.BigEndian.Uint32(header[:]); {
		case size == endOfData:
			if err := socket.CloseWrite(); err != nil {
				return socketError{err}
			}
			if _, err := chunks.ReadByte(); !errors.Is(err, io.EOF) {
				return errors.Join(errors.New("the stream did not end after its data"), err)
			}
			return nil
		case socket.Datagrams():
			err = deliverDatagram(socket, chunks, size, count)
		default:
			err = deliverBytes(socket, chunks, int64(size), lender, count)
		}
		if err != nil {
			return err
		}
	}
}

func deliverDatagram(socket Socket, chunks io.Reader, size uint32, count func(int)) error {
	if size > maxDatagramBytes {
		return errDatagramTooLong
	}
	// It grows with what arrives, so that a header alone costs nothing.
	datagram, err := io.ReadAll(io.LimitReader(chunks, int64(size)))
	if err != nil || len(datagram) < int(size) {
		return errors.Join(io.ErrUnexpectedEOF, err)
	}
	if _, err := socket.Write(datagram); err != nil {
		return socketError{err}
	}
	count(len(datagram))
	return nil
}

func deliverBytes(socket Socket, chunks *bufio.Reader, size int64, lender *buffers, count func(int)) error {
	buffer := lender.take(0)
	defer lender.give(buffer)
	for size > 0 {
		wanted := buffer[:min(size, int64(len(buffer)))]
		// What was read ahead is too little for a write of its own.
		n, err := io.ReadAtLeast(chunks, wanted, min(len(wanted), chunkReadAhead))
		if err != nil {
			return err
		}
		if _, err := socket.Write(buffer[:n]); err != nil {
			return socketError{err}
		}
		count(n)
		size -= int64(n)
	}
	return nil
}
