# Translated from en.yaml by a language model. No native speaker has checked it.
name: Español
words:
  credit: Un modelo de IA tradujo los textos de esta página. Pueden tener errores.
  title: Revisión de plantas
  tab_check: Revisar
  tab_history: Historial
  tab_settings: Ajustes

  loading: Abriendo…
  stuck: La página aún no se ha abierto. La primera vez necesita conexión y su dirección web.
  retry: Reintentar
  downloading: "Descargando: {done} de {size} MB"
  starting: Preparando…
  dropped: La descarga se detuvo. Revise la conexión.
  damaged: El archivo {file} falta o está dañado en el sitio web. Avise a quien le dio esta página.
  not_started: La página no pudo prepararse. Cierre otras aplicaciones y vuelva a intentarlo.
  wrong-arithmetic: Este navegador calcula mal, así que la página no responderá. Actualícelo o use otro.
  no-webassembly: Este navegador es muy antiguo para revisar fotos. Actualícelo o use otro.
  offline: Funciona sin conexión.
  not_offline: No está guardada para usar sin conexión. Ábrala de nuevo con conexión y espacio libre.
  needs_https: En esta dirección, la página solo funciona con conexión.
  newer: Hay una versión nueva. Sus revisiones se conservan.
  reload: Usarla ahora

  question: ¿Qué le pasa a esta planta?
  crop: Solo para {crop}
  framing: Acérquese hasta que la parte enferma llene la foto. Use luz de día y no mueva el teléfono.
  example: Ejemplo de una buena foto
  knows: Puede reconocer
  conditions: Problemas
  healthy_name: sana
  a_number: un número y su rango probable
  private: Las fotos se quedan en este teléfono.
  take: Tomar foto
  choose: Elegir fotos
  plot: Parcela (opcional)
  looking: Revisando la foto…
  looking_many: Revisando la foto {count} de {total}…

  refused: No se pudo revisar
  empty: El archivo está vacío. Tome la foto de nuevo.
  cut-off: El archivo está cortado antes del final. Tome o copie la foto de nuevo.
  not-a-photo: Este archivo no es una foto.
  unsupported-format: Este navegador no puede leer este tipo de foto. Ajuste la cámara para guardar en JPEG.
  too-large: La foto es demasiado grande. Elija un tamaño menor en la cámara.
  too-small: La foto es demasiado pequeña. Use la original de la cámara.
  failed: Algo salió mal. Abra la página de nuevo e inténtelo otra vez.

  healthy: Parece sana
  problem: Hay un problema
  result: Resultado
  unsure: Hay dudas
  unsure_advice: Es solo una suposición. Pruebe con una foto más de cerca o con otra planta.
  retake: Tome otra foto
  unfamiliar: No lo sé
  unfamiliar_advice: No se parece a las fotos con las que aprendí. Acérquese a una planta del cultivo correcto.
  dark: La foto está muy oscura
  dark_advice: Busque luz de día y no le haga sombra a la planta.
  blurred: La foto está borrosa
  blurred_advice: Limpie el lente, toque la planta en la pantalla para enfocar y no se mueva.
  named: "{name}: {value}"
  range: "{value} (probablemente de {low} a {high})"
  aid: La respuesta es solo una ayuda. Revise varias plantas antes de actuar.
  tested: En las pruebas acertó {count} de cada {total} veces.
  tested_all: En las pruebas acertó en todo {count} de cada {total} veces.
  untested: No se ha probado bien con qué frecuencia acierta.
  photo: Su foto
  advice: Qué hacer
  contact: Pida ayuda
  likely: Probabilidad
  note: Nota (opcional)

  is_it_right: ¿Es correcta esta respuesta?
  right: Sí
  wrong: "No"
  tell: Yo sé qué es
  change: Cambiar
  confirmed: Confirmada por usted
  corrected: Corregida por usted
  what_is_it: ¿Qué muestra la foto?
  other: Otra cosa
  other_or_unknown: Otra cosa, o no lo sé
  cannot_tell: No lo sé
  measured: "{name}, si lo midió"
  undo: Retirar mi respuesta
  keep: Guardar
  cancel: Cancelar

  no_checks: Aún no hay revisiones. Cada foto que revise se guarda aquí.
  no_history: Este navegador no abre el historial. Cierre la página y ábrala de nuevo fuera del modo privado.
  no_plot: Sin parcela
  checks: {one: "{count} revisión", other: "{count} revisiones"}
  more: Mostrar más
  tally_with: {one: "{count} de {total} planta con {name}", other: "{count} de {total} plantas con {name}"}
  tally_healthy: {one: "{count} de {total} planta sana", other: "{count} de {total} plantas sanas"}
  tally_plain: {one: "{count} de {total} planta: {name}", other: "{count} de {total} plantas: {name}"}
  tally_mean: {one: "{mean} en {total} planta", other: "{mean} de promedio en {total} plantas"}
  tally_unsure: {one: "{count} de estas respuestas es dudosa.", other: "{count} de estas respuestas son dudosas."}
  tally_uncounted:
    one: No se cuenta {count} foto sin respuesta.
    other: No se cuentan {count} fotos sin respuesta.
  delete: {one: Borrar esta revisión, other: "Borrar estas {count} revisiones"}
  delete_warning: Esto no se puede deshacer.
  erase: Borrar

  unsaved: {one: "{count} revisión está solo en este teléfono.", other: "{count} revisiones están solo en este teléfono."}
  all_saved: Todas las revisiones se han guardado en un archivo o compartido.
  export: Guardar o compartir
  packing: Empaquetando las fotos…
  packed: {one: "{count} foto y una tabla, {size} MB.", other: "{count} fotos y una tabla, {size} MB."}
  with_places: La tabla dice dónde se tomaron las fotos.
  not_packed: No se pudo crear el archivo. Libere espacio y vuelva a intentarlo.
  save: Guardar el archivo
  share: Compartir
  not_shared: Este navegador no puede compartir el archivo. Guárdelo y envíelo desde sus descargas.
  close: Cerrar
  full: No hay espacio para su último trabajo. Guárdelo o compártalo antes de cerrar la página, y libere espacio.
  install: Añadir a la pantalla de inicio
  install_why: Si no, el navegador puede borrar sus revisiones; en un iPhone, tras siete días sin uso.
  install_apart: Hágalo antes de empezar. Las revisiones que ya hizo no se trasladan, así que guárdelas primero.
  install_how: Abra el menú del navegador o su botón Compartir y elija «Añadir a la pantalla de inicio».

  language: Idioma
  location: Guardar la ubicación de las fotos que tomo
  location_why: Se queda en este teléfono hasta que guarde o comparta sus revisiones.
  location_denied: El teléfono no lo permitió. Permita la ubicación en los ajustes del navegador.
  storage: En este teléfono
  persisted: El navegador aceptó conservar sus revisiones.
  not_persisted: El navegador no garantiza conservar sus revisiones. Guárdelas a menudo.
