# Translated from en.yaml by a language model. No native speaker has checked it.
name: Português
words:
  credit: Os textos desta página foram traduzidos por um modelo de IA e podem conter erros.
  title: Exame de plantas
  tab_check: Examinar
  tab_history: Histórico
  tab_settings: Ajustes

  loading: Abrindo…
  stuck: A página ainda não abriu. Na primeira vez, abra-a pelo endereço do site, com internet.
  retry: Tentar de novo
  downloading: "Baixando: {done} de {size} MB"
  starting: Preparando…
  dropped: O download parou. Verifique a conexão.
  damaged: O arquivo {file} está faltando ou danificado no site. Avise quem lhe passou esta página.
  not_started: Não foi possível preparar a página. Feche outros aplicativos e tente de novo.
  wrong-arithmetic: Este navegador calcula errado, por isso a página não vai responder. Atualize-o ou use outro.
  no-webassembly: Este navegador é antigo demais para examinar fotos. Atualize-o ou use outro.
  offline: Funciona sem internet.
  not_offline: Não está guardada para uso sem internet. Abra de novo com conexão e espaço livre.
  needs_https: Neste endereço, a página só funciona com internet.
  newer: Há uma versão nova. Seus exames serão mantidos.
  reload: Usar agora

  question: O que esta planta tem?
  crop: Só para {crop}
  framing: Chegue perto, até a parte doente ocupar a foto toda. Use a luz do dia e não mexa o telefone.
  example: Exemplo de uma boa foto
  knows: Consegue reconhecer
  conditions: Problemas
  healthy_name: sadia
  a_number: um número e sua faixa provável
  private: As fotos ficam neste telefone.
  take: Tirar foto
  choose: Escolher fotos
  plot: Talhão (opcional)
  looking: Examinando a foto…
  looking_many: Examinando a foto {count} de {total}…

  refused: Não foi possível examinar
  empty: O arquivo está vazio. Tire a foto de novo.
  cut-off: O arquivo está cortado antes do fim. Tire ou copie a foto de novo.
  not-a-photo: Este arquivo não é uma foto.
  unsupported-format: Este navegador não lê este tipo de foto. Ajuste a câmera para salvar em JPEG.
  too-large: A foto é grande demais. Escolha um tamanho menor na câmera.
  too-small: A foto é pequena demais. Use a original da câmera.
  failed: Algo deu errado. Abra a página de novo e tente mais uma vez.

  healthy: Parece sadia
  problem: Problema encontrado
  result: Resultado
  unsure: Sem certeza
  unsure_advice: É só um palpite. Tente uma foto mais de perto ou outra planta.
  retake: Tire outra foto
  unfamiliar: Não sei
  unfamiliar_advice: Não se parece com as fotos com que aprendi. Chegue perto de uma planta da cultura certa.
  dark: A foto está escura demais
  dark_advice: Procure a luz do dia e não faça sombra na planta.
  blurred: A foto está desfocada
  blurred_advice: Limpe a lente, toque na planta na tela para focar e não se mexa.
  named: "{name}: {value}"
  range: "{value} (provavelmente de {low} a {high})"
  aid: A resposta é só uma ajuda. Examine várias plantas antes de agir.
  tested: Nos testes, acertou {count} em cada {total} vezes.
  tested_all: Nos testes, acertou tudo {count} em cada {total} vezes.
  untested: A frequência de acertos não foi bem testada.
  photo: Sua foto
  advice: O que fazer
  contact: Peça ajuda
  likely: Probabilidade
  note: Anotação (opcional)

  is_it_right: Esta resposta está certa?
  right: Sim
  wrong: Não
  tell: Eu sei o que é
  change: Alterar
  confirmed: Confirmado por você
  corrected: Corrigido por você
  what_is_it: O que a foto mostra?
  other: Outra coisa
  other_or_unknown: Outra coisa, ou não sei
  cannot_tell: Não sei
  measured: "{name}, se você mediu"
  undo: Retirar minha resposta
  keep: Guardar
  cancel: Cancelar

  no_checks: Ainda não há exames. Cada foto examinada fica guardada aqui.
  no_history: Este navegador não abre o histórico. Feche a página e abra de novo fora do modo privado.
  no_plot: Sem talhão
  checks: {one: "{count} exame", other: "{count} exames"}
  more: Mostrar mais
  tally_with: {one: "{count} de {total} planta com {name}", other: "{count} de {total} plantas com {name}"}
  tally_healthy: {one: "{count} de {total} planta sadia", other: "{count} de {total} plantas sadias"}
  tally_plain: {one: "{count} de {total} planta: {name}", other: "{count} de {total} plantas: {name}"}
  tally_mean: {one: "{mean} em {total} planta", other: "{mean} em média, em {total} plantas"}
  tally_unsure: {one: "{count} destas respostas é incerta.", other: "{count} destas respostas são incertas."}
  tally_uncounted:
    one: "{count} foto sem resposta não foi contada."
    other: "{count} fotos sem resposta não foram contadas."
  delete: {one: Apagar este exame, other: "Apagar estes {count} exames"}
  delete_warning: Não é possível desfazer.
  erase: Apagar

  unsaved: {one: "{count} exame está só neste telefone.", other: "{count} exames estão só neste telefone."}
  all_saved: Todos os exames foram salvos em arquivo ou compartilhados.
  export: Salvar ou compartilhar
  packing: Juntando as fotos…
  packed: {one: "{count} foto e uma tabela, {size} MB.", other: "{count} fotos e uma tabela, {size} MB."}
  with_places: A tabela diz onde as fotos foram tiradas.
  not_packed: Não foi possível criar o arquivo. Libere espaço e tente de novo.
  save: Salvar o arquivo
  share: Compartilhar
  not_shared: Este navegador não compartilha o arquivo. Salve-o e envie a partir dos downloads.
  close: Fechar
  full: Não há espaço para o seu último trabalho. Salve ou compartilhe antes de fechar a página, e libere espaço.
  install: Adicionar à tela inicial
  install_why: Senão, o navegador pode apagar seus exames; no iPhone, após sete dias sem uso.
  install_apart: Faça isso antes de começar. Os exames já feitos não vão junto, por isso salve-os primeiro.
  install_how: Abra o menu do navegador ou o botão Compartilhar e escolha “Adicionar à tela inicial”.

  language: Idioma
  location: Guardar a localização das fotos que eu tirar
  location_why: Ela fica neste telefone até você salvar ou compartilhar seus exames.
  location_denied: O telefone não permitiu. Permita a localização nos ajustes do navegador.
  storage: Neste telefone
  persisted: O navegador aceitou manter seus exames.
  not_persisted: O navegador não garante manter seus exames. Salve-os com frequência.
