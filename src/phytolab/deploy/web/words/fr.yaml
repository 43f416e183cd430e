# Translated from en.yaml by a language model. No native speaker has checked it.
name: Français
words:
  credit: Les textes de cette page ont été traduits par un modèle d’IA et peuvent contenir des erreurs.
  title: Examen des plantes
  tab_check: Examiner
  tab_history: Historique
  tab_settings: Réglages

  loading: Ouverture…
  stuck: La page ne s’est pas encore ouverte. La première fois, il lui faut une connexion et son adresse web.
  retry: Réessayer
  downloading: "Téléchargement\_: {done} sur {size} Mo"
  starting: Préparation…
  dropped: Le téléchargement s’est arrêté. Vérifiez la connexion.
  damaged: Le fichier {file} manque ou est abîmé sur le site. Prévenez la personne qui vous a donné cette page.
  not_started: La page n’a pas pu démarrer. Fermez d’autres applications et réessayez.
  wrong-arithmetic: Ce navigateur calcule mal, la page ne répondra donc pas. Mettez-le à jour ou prenez-en un autre.
  no-webassembly: Ce navigateur est trop ancien pour examiner des photos. Mettez-le à jour ou prenez-en un autre.
  offline: Fonctionne sans connexion.
  not_offline: Pas disponible sans connexion. Rouvrez la page avec une connexion et de l’espace libre.
  needs_https: À cette adresse, la page ne fonctionne qu’avec une connexion.
  newer: Il y a une nouvelle version. Vos examens seront gardés.
  reload: L’utiliser maintenant

  question: "Qu’a cette plante\_?"
  crop: "Seulement pour\_: {crop}"
  framing: Approchez-vous pour que la partie malade remplisse la photo. Restez à la lumière du jour, sans bouger.
  example: Exemple de bonne photo
  knows: Peut reconnaître
  conditions: Problèmes
  healthy_name: saine
  a_number: un nombre et sa fourchette probable
  private: Les photos restent sur ce téléphone.
  take: Prendre une photo
  choose: Choisir des photos
  plot: Parcelle (facultatif)
  looking: Examen de la photo…
  looking_many: Examen de la photo {count} sur {total}…

  refused: Examen impossible
  empty: Le fichier est vide. Reprenez la photo.
  cut-off: Le fichier est coupé avant la fin. Reprenez ou recopiez la photo.
  not-a-photo: Ce fichier n’est pas une photo.
  unsupported-format: Ce navigateur ne lit pas ce type de photo. Réglez l’appareil sur JPEG.
  too-large: La photo est trop grande. Réglez l’appareil sur une taille plus petite.
  too-small: La photo est trop petite. Utilisez l’originale de l’appareil.
  failed: Une erreur s’est produite. Rouvrez la page et réessayez.

  healthy: Semble saine
  problem: Problème trouvé
  result: Résultat
  unsure: Pas sûr
  unsure_advice: Ce n’est qu’une supposition. Essayez de plus près, ou sur une autre plante.
  retake: Prenez une autre photo
  unfamiliar: Je ne sais pas
  unfamiliar_advice: Cela ne ressemble pas aux photos avec lesquelles j’ai appris. Approchez-vous d’une plante de la bonne culture.
  dark: La photo est trop sombre
  dark_advice: Mettez-vous à la lumière du jour, sans faire d’ombre à la plante.
  blurred: La photo est floue
  blurred_advice: Essuyez l’objectif, touchez la plante à l’écran pour la mise au point et ne bougez pas.
  named: "{name}\_: {value}"
  range: "{value} (sans doute de {low} à {high})"
  aid: La réponse n’est qu’une aide. Examinez plusieurs plantes avant d’agir.
  tested: Lors des essais, elle était juste {count} fois sur {total}.
  tested_all: Lors des essais, elle était entièrement juste {count} fois sur {total}.
  untested: Sa justesse n’a pas été bien mesurée.
  photo: Votre photo
  advice: Que faire
  contact: Demander de l’aide
  likely: Probabilité
  note: Note (facultatif)

  is_it_right: "Cette réponse est-elle juste\_?"
  right: Oui
  wrong: Non
  tell: Je sais ce que c’est
  change: Modifier
  confirmed: Confirmé par vous
  corrected: Corrigé par vous
  what_is_it: "Que montre la photo\_?"
  other: Autre chose
  other_or_unknown: Autre chose, ou je ne sais pas
  cannot_tell: Je ne sais pas
  measured: "{name}, si vous l’avez mesuré"
  undo: Retirer ma réponse
  keep: Garder
  cancel: Annuler

  no_checks: Pas encore d’examen. Chaque photo examinée est gardée ici.
  no_history: Ce navigateur n’ouvre pas l’historique. Fermez la page et rouvrez-la hors du mode privé.
  no_plot: Sans parcelle
  checks: {one: "{count} examen", other: "{count} examens"}
  more: Voir plus
  tally_with: "Plantes avec {name}\_: {count} sur {total}"
  tally_healthy: "Plantes saines\_: {count} sur {total}"
  tally_plain: "{name}\_: {count} sur {total}"
  tally_mean: {one: "{mean} sur {total} plante", other: "{mean} en moyenne, sur {total} plantes"}
  tally_unsure: {one: "{count} de ces réponses n’est pas sûre.", other: "{count} de ces réponses ne sont pas sûres."}
  tally_uncounted:
    one: "{count} photo sans réponse n’est pas comptée."
    other: "{count} photos sans réponse ne sont pas comptées."
  delete: {one: Supprimer cet examen, other: "Supprimer ces {count} examens"}
  delete_warning: Cette action est définitive.
  erase: Supprimer

  unsaved: {one: "{count} examen n’existe que sur ce téléphone.", other: "{count} examens n’existent que sur ce téléphone."}
  all_saved: Tous les examens ont été enregistrés dans un fichier ou partagés.
  export: Enregistrer ou partager
  packing: Préparation des photos…
  packed: {one: "{count} photo et un tableau, {size} Mo.", other: "{count} photos et un tableau, {size} Mo."}
  with_places: Le tableau indique où les photos ont été prises.
  not_packed: Le fichier n’a pas pu être créé. Libérez de l’espace et réessayez.
  save: Enregistrer le fichier
  share: Partager
  not_shared: Ce navigateur ne peut pas partager le fichier. Enregistrez-le et envoyez-le depuis vos téléchargements.
  close: Fermer
  full: Il n’y a plus de place pour votre dernier travail. Enregistrez-le ou partagez-le avant de fermer la page, et libérez de l’espace.
  install: Ajouter à l’écran d’accueil
  install_why: Sinon, le navigateur peut effacer vos examens, sur iPhone après sept jours sans utilisation.
  install_apart: Faites-le avant de commencer. Les examens déjà faits ne suivent pas, enregistrez-les donc d’abord.
  install_how: "Ouvrez le menu du navigateur ou son bouton Partager, et choisissez «\_Ajouter à l’écran d’accueil\_»."

  language: Langue
  location: Garder la position des photos que je prends
  location_why: Elle reste sur ce téléphone tant que vous n’enregistrez ni ne partagez vos examens.
  location_denied: Le téléphone a refusé. Autorisez la position dans les réglages du navigateur.
  storage: Sur ce téléphone
  persisted: Le navigateur a accepté de garder vos examens.
  not_persisted: Le navigateur ne garantit pas de garder vos examens. Enregistrez-les souvent.
