#include "lake/publish.h"

#include "core/formatted.h"

namespace penstock {
namespace {

// The directory in which the table's replacement can be put together, or null if it could not then take its place.
std::unique_ptr<Workspace> PrepareSwap(Store& store, const std::string& table, const Workspace& workspace) {
  if (store.capabilities().remote()) return nullptr;
  try {
    // A shell whose working directory is swapped away is left in a deleted one.
    if ((store.Resolve(".") + '/').starts_with(table + '/')) return nullptr;
    std::unique_ptr<Workspace> beside = Workspace::TryHoldBeside(store, table);
    if (!beside) return nullptr;
    // Swapping two empty directories shows that both are on one file system, and that it can swap.
    const std::string probe = JoinPath(workspace.staging(), "probe");
    store.MakeDirectory(probe);
    if (!store.Exchange(probe, beside->staging())) return nullptr;
    for (const char* inner : {"", kMetaDirectory, kLockFile}) {
      if (!store.CopyAccess(JoinPath(table, inner), JoinPath(beside->root(), inner))) return nullptr;
    }
    return beside;
  } catch (const Error&) {
    return nullptr;  // Most likely the parent is not ours to write to. The journal does not need it.
  }
}

// After a failure, which is the one to report.
void TryToUndo(Store& store, const std::string& table, Workspace& workspace) {
  try {
    workspace.Check();
    Recover(store, table);
  } catch (const Error&) {  // The next writer does it.
  }
}

// Whether the step that commits, though it failed, has taken effect.
bool TookEffect(Store& store, const std::string& table, Workspace& workspace, const Change& change,
                const Error& failure) {
  try {
    const std::optional<TableState> state = TableState::Read(store, table);
    if (!state || state->sequence < change.state.sequence) return false;
    workspace.Check();  // Or else that commit may be another's.
    return true;
  } catch (const Error&) {
    throw Error(ErrorKind::kIo, Formatted("it is not known whether the rows were committed: {}", failure.what()))
        .WithHint("running this again is safe, except for an append with no --run-id; look at the table before that");
  }
}

std::vector<std::string> PublishInPlace(Store& store, const std::string& table, Workspace& workspace,
                                        const Change& change, ChangeScope scope) {
  std::optional<Intent> intent;
  try {
    intent = PrepareCommit(store, table, workspace, change);
    ReplaceState(store, table, change.state);
  } catch (const Error& failure) {
    if (!intent || !TookEffect(store, table, workspace, change, failure)) {
      TryToUndo(store, table, workspace);
      throw;
    }
  }
  try {
    FinishCommit(store, table, *intent);
    return {};
  } catch (const Error& error) {
    if (!scope.replaces_rows) return {Formatted("the rows were committed, but tidying up failed: {}", error.what())};
    throw Error(ErrorKind::kIo,
                Formatted("the new rows were committed, but the old ones are still there: {}", error.what()))
        .WithHint("mend that and run this again; the next write to the table removes them");
  }
}

}  // namespace

std::vector<std::string> SyncPublished(Workspace& workspace) {
  try {
    workspace.SyncParents();
    return {};
  } catch (const Error& error) {
    return {Formatted("the rows were published, but may not survive a power cut: {}", error.what())};
  }
}

std::vector<std::string> Publish(Store& store, const std::string& table, Workspace& workspace, const Change& change,
                                 ChangeScope scope) {
  if (workspace.is_beside()) {
    PlaceFiles(store, workspace.root(), workspace, change);
    ReplaceState(store, workspace.root(), change.state);
    workspace.Check();
    store.Move(workspace.root(), table, MoveRule::kKeepExisting);
    workspace.MovedTo(table);
    return SyncPublished(workspace);
  }
  const std::unique_ptr<Workspace> beside = scope.whole_table ? PrepareSwap(store, table, workspace) : nullptr;
  if (!beside) return PublishInPlace(store, table, workspace, change, scope);

  PlaceFiles(store, beside->root(), workspace, change);
  ReplaceState(store, beside->root(), change.state);
  if (!store.Exchange(beside->root(), table)) {
    throw Error(ErrorKind::kIo, Formatted("cannot put the new table in the place of {}", table));
  }
  workspace.SwappedWith(*beside);
  std::vector<std::string> warnings = SyncPublished(workspace);
  // The old table goes with `beside`, but not before the new one is durable.
  if (!warnings.empty()) beside->Abandon();
  return warnings;
}

}  // namespace penstock
