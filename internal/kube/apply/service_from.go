package apply

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"

	"patchbay.dev/patchbay/internal/model"
	"patchbay.dev/patchbay/internal/model/owned"
)

// ServiceFrom is Service for a want that was derived from have, which is nil if
// there was none. It fails with ErrStale unless have is still how things stand.
//
// have may have been made for another of Patchbay's owners. One update then
// hands it over, so the cluster IP stays and clients see no gap.
func (w *Writer) ServiceFrom(ctx context.Context, have, want *corev1.Service) error {
	owner, _ := owned.Of(want)
	if have == nil {
		if w.recent.awaitsCreate(want) {
			return ErrStale
		}
	} else {
		_, ours := owned.Of(have)
		switch {
		case w.recent.supersedes(have):
			return ErrStale
		case !ours && !owner.MayRepair(have):
			return fmt.Errorf("%s: %w", describe(want), ErrNameTaken)
		case model.Headless(have) != model.Headless(want):
			_, err := w.Service(ctx, want) // It cannot be changed in place.
			return err
		}
	}
	_, err := converge(ctx, w, have, withDefaults(want), mergeService)
	return err
}
