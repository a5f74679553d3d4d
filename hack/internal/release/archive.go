package release

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"errors"
	"io"
	"io/fs"
	"time"
)

// entry is a file in a CLI archive.
type entry struct {
	name string
	mode fs.FileMode
	data []byte
}

// archiveTime dates every entry, so that a rebuild gives the same checksum. Zip cannot go earlier.
var archiveTime = time.Date(1980, 1, 1, 0, 0, 0, 0, time.UTC)

// pack returns the archive that a platform's users expect, and its extension.
func pack(platform Platform, entries []entry) (data []byte, extension string, err error) {
	write, extension := writeTarGzip, ".tar.gz"
	if platform.OS == "windows" {
		write, extension = writeZip, ".zip"
	}
	var archive bytes.Buffer
	err = write(&archive, entries)
	return archive.Bytes(), extension, err
}

func writeTarGzip(w io.Writer, entries []entry) error {
	compressed := gzip.NewWriter(w)
	archive := tar.NewWriter(compressed)
	for _, e := range entries {
		header := &tar.Header{Name: e.name, Mode: int64(e.mode), Size: int64(len(e.data)), ModTime: archiveTime}
		if err := archive.WriteHeader(header); err != nil {
			return err
		}
		if _, err := archive.Write(e.data); err != nil {
			return err
		}
	}
	return errors.Join(archive.Close(), compressed.Close())
}

func writeZip(w io.Writer, entries []entry) error {
	archive := zip.NewWriter(w)
	for _, e := range entries {
		header := &zip.FileHeader{Name: e.name, Method: zip.Deflate, Modified: archiveTime}
		header.SetMode(e.mode)
		file, err := archive.CreateHeader(header)
		if err != nil {
			return err
		}
		if _, err := file.Write(e.data); err != nil {
			return err
		}
	}
	return archive.Close()
}
