package apps

import (
	"context"

	"patchbay.dev/patchbay/internal/controller/feature"
)

// Register adds the feature's controllers to the manager.
func Register(context.Context, feature.Env) error { return nil }
