package processes

import "github.com/bose-workflow/bose/internal/model"

// TakesCode says whether a retry can give a trigger of this kind new code.
func TakesCode(k model.Kind) bool {
	return k == model.KindStart || k == model.KindContinue || k == model.KindRequest || k.Own()
}

// TakesData says whether a retry can give a failed trigger of this kind other data.
func TakesData(k model.Kind) bool {
	return k == model.KindStart || k == model.KindContinue || k == model.KindRequest || k == model.KindMessage
}

// TakesResult says whether a retry can end this wait with a result that an operator gives.
func TakesResult(w model.Wait) bool {
	return w.Kind == model.WaitRun || w.Kind == model.WaitHTTP || w.Kind == model.WaitJob || w.Kind == model.WaitCommit && w.Subject == ""
}
