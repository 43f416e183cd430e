# The page's own words. To add a language, copy this file under its code in a guide's `translations`.
# A {gap} is filled in by the page. `one` and `other` are plural forms, and a plain text may stand for both.
name: English
words:
  credit: ""  # who translated these words
  title: Plant check
  tab_check: Check
  tab_history: History
  tab_settings: Settings

  # Getting ready
  loading: Opening…
  stuck: The page has not opened yet. The first time, it needs a connection and its web address.
  retry: Try again
  downloading: "Downloading: {done} of {size} MB"
  starting: Getting ready…
  dropped: The download stopped. Check the connection.
  damaged: The file {file} is missing or damaged on the website. Tell whoever gave you this page.
  not_started: The page could not get ready. Close other apps and try again.
  wrong-arithmetic: This browser calculates wrongly, so the page will not answer. Update it, or use another.
  no-webassembly: This browser is too old to check photos. Update it, or use another.
  offline: Works offline.
  not_offline: Not stored for use offline. Open the page again with a connection and some free space.
  needs_https: At this address, the page works only with a connection.
  newer: There is a newer version. Your checks will stay.
  reload: Use it now

  # The first screen
  question: What is wrong with this plant?
  crop: For {crop} only
  framing: Get close, so that the sick part fills the picture. Use daylight, and hold the phone still.
  example: An example of a good photo
  knows: It can recognise
  conditions: Conditions
  healthy_name: healthy
  a_number: a number, and its likely range
  private: Photos stay on this phone.
  take: Take a photo
  choose: Choose photos
  plot: Plot (optional)
  looking: Looking at the photo…
  looking_many: Looking at photo {count} of {total}…

  # Photos that cannot be used
  refused: Could not be checked
  empty: The file is empty. Take the photo again.
  cut-off: The file is cut off before its end. Take or copy the photo again.
  not-a-photo: This file is not a photo.
  unsupported-format: This browser cannot read this kind of photo. Set the camera to save JPEG.
  too-large: The photo is too large. Set the camera to a smaller size.
  too-small: The photo is too small. Use the one that the camera took.
  failed: Something went wrong. Open the page again, and try once more.

  # An answer
  healthy: Looks healthy
  problem: Problem found
  result: Result
  unsure: Not sure
  unsure_advice: This is only a best guess. Try a closer photo, or another plant.
  retake: Take another photo
  unfamiliar: I don’t know
  unfamiliar_advice: This is not like the photos that I learned from. Get close to one plant of the right crop.
  dark: The photo is too dark
  dark_advice: Move into daylight, and keep your shadow off the plant.
  blurred: The photo is blurred
  blurred_advice: Wipe the lens, tap the plant on the screen to focus, and hold still.
  named: "{name}: {value}"
  range: "{value} (likely {low} to {high})"
  aid: The answer is only an aid. Check several plants before you act.
  tested: In tests it was right {count} times in {total}.
  tested_all: In tests, every part of it was right {count} times in {total}.
  untested: How often it is right has not been fairly tested.
  photo: Your photo
  advice: What to do
  contact: Ask for help
  likely: How likely
  note: Note (optional)

  # Corrections
  is_it_right: Is this answer right?
  right: "Yes"
  wrong: "No"
  tell: I know what it is
  change: Change
  confirmed: Confirmed by you
  corrected: Corrected by you
  what_is_it: What does the photo show?
  other: Something else
  other_or_unknown: Something else, or I don’t know
  cannot_tell: I don’t know
  measured: "{name}, if you measured it"
  undo: Take back my answer
  keep: Keep
  cancel: Cancel

  # The history
  no_checks: No checks yet. Each photo that you check is kept here.
  no_history: This browser will not open the history. Close the page, and open it again outside private mode.
  no_plot: No plot
  checks: {one: "{count} check", other: "{count} checks"}
  more: Show more
  tally_with: {one: "{count} of {total} plant with {name}", other: "{count} of {total} plants with {name}"}
  tally_healthy: {one: "{count} of {total} plant healthy", other: "{count} of {total} plants healthy"}
  tally_plain: {one: "{count} of {total} plant: {name}", other: "{count} of {total} plants: {name}"}
  tally_mean: {one: "{mean} on {total} plant", other: "{mean} on average, over {total} plants"}
  tally_unsure: {one: "{count} of these answers is not sure.", other: "{count} of these answers are not sure."}
  tally_uncounted:
    one: "{count} photo without an answer is not counted."
    other: "{count} photos without an answer are not counted."
  delete: {one: Delete this check, other: "Delete these {count} checks"}
  delete_warning: This cannot be undone.
  erase: Delete

  # Keeping the checks safe
  unsaved: {one: "{count} check is only on this phone.", other: "{count} checks are only on this phone."}
  all_saved: Every check has been saved to a file or shared.
  export: Save or share
  packing: Packing the photos…
  packed: {one: "{count} photo and a table, {size} MB.", other: "{count} photos and a table, {size} MB."}
  with_places: The table says where photos were taken.
  not_packed: The file could not be made. Free some space, and try again.
  save: Save the file
  share: Share
  not_shared: This browser cannot share the file. Save it, and send it from your downloads.
  close: Close
  full: There is no room to keep your latest work. Save or share it before you close the page, and free some space.
  install: Add to Home Screen
  install_why: Otherwise the browser may erase your checks, on an iPhone after seven days without use.
  install_apart: Do it before you begin. Checks that you have already made do not come along, so save those first.
  install_how: Open the browser’s menu or its Share button, and choose “Add to Home Screen”.

  # Settings
  language: Language
  location: Keep the location of photos that I take
  location_why: It stays on this phone until you save or share your checks.
  location_denied: The phone did not allow it. Allow location in the browser’s settings.
  storage: On this phone
  persisted: The browser has agreed to keep your checks.
  not_persisted: The browser has not promised to keep your checks. Save them often.
