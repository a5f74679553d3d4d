// Programs finds or fetches what the tests run, and prints where each is. The
// tests would fetch them too, but go test hides progress and counts the time.
package main

import (
	"context"
	"fmt"
	"log"
	"os"

	"patchbay.dev/patchbay/internal/demo/sandbox"
)

func main() {
	log.SetFlags(0)
	for _, program := range []sandbox.Program{
		sandbox.APIServer, sandbox.ControllerManager, sandbox.Etcd, sandbox.Kubectl, sandbox.Helm,
	} {
		path, err := program.Find(context.Background(), os.Stderr)
		if err != nil {
			log.Fatal(err)
		}
		fmt.Printf("%-24s %s\n", program.Name, path)
	}
}
