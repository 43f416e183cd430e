# Translated from en.yaml by a language model. No native speaker has checked it.
name: Kiswahili
words:
  credit: Maneno ya ukurasa huu yametafsiriwa na modeli ya AI, na yanaweza kuwa na makosa.
  title: Ukaguzi wa mimea
  tab_check: Kagua
  tab_history: Historia
  tab_settings: Mipangilio

  loading: Inafungua…
  stuck: Ukurasa bado haujafunguka. Mara ya kwanza unahitaji intaneti na anwani yake ya wavuti.
  retry: Jaribu tena
  downloading: "Inapakua: MB {done} kati ya {size}"
  starting: Inajiandaa…
  dropped: Upakuaji umesimama. Angalia intaneti.
  damaged: Faili {file} haipo au imeharibika kwenye tovuti. Mjulishe aliyekupa ukurasa huu.
  not_started: Ukurasa haukuweza kuanza. Funga programu nyingine, kisha ujaribu tena.
  wrong-arithmetic: Kivinjari hiki kinahesabu vibaya, kwa hiyo ukurasa hautajibu. Kisasishe au utumie kingine.
  no-webassembly: Kivinjari hiki ni cha zamani mno kukagua picha. Kisasishe au utumie kingine.
  offline: Inafanya kazi bila intaneti.
  not_offline: Bado haifanyi kazi bila intaneti. Fungua tena ukiwa na intaneti na nafasi kwenye simu.
  needs_https: Kwenye anwani hii, ukurasa unafanya kazi ukiwa na intaneti tu.
  newer: Kuna toleo jipya. Historia yako itabaki.
  reload: Litumie sasa

  question: Mmea huu una tatizo gani?
  crop: Kwa {crop} tu
  framing: Sogea karibu hadi sehemu yenye ugonjwa ijaze picha. Tumia mwanga wa mchana, na usitikise simu.
  example: Mfano wa picha nzuri
  knows: Inaweza kutambua
  conditions: Matatizo
  healthy_name: wenye afya
  a_number: namba na makadirio yake
  private: Picha zinabaki kwenye simu hii.
  take: Piga picha
  choose: Chagua picha
  plot: Shamba (si lazima)
  looking: Inakagua picha…
  looking_many: Inakagua picha {count} kati ya {total}…

  refused: Haikuweza kukaguliwa
  empty: Faili ni tupu. Piga picha tena.
  cut-off: Faili imekatika kabla ya mwisho. Piga au nakili picha tena.
  not-a-photo: Faili hii si picha.
  unsupported-format: Kivinjari hiki hakiwezi kusoma picha ya aina hii. Weka kamera ihifadhi JPEG.
  too-large: Picha ni kubwa mno. Chagua ukubwa mdogo kwenye kamera.
  too-small: Picha ni ndogo mno. Tumia picha halisi ya kamera.
  failed: Hitilafu imetokea. Fungua ukurasa upya, kisha ujaribu tena.

  healthy: Mmea unaonekana mzima
  problem: Tatizo limepatikana
  result: Matokeo
  unsure: Hakuna uhakika
  unsure_advice: Haya ni makisio tu. Jaribu picha ya karibu zaidi, au mmea mwingine.
  retake: Piga picha nyingine
  unfamiliar: Sijui
  unfamiliar_advice: Hii haifanani na picha nilizojifunza. Sogea karibu na mmea mmoja wa zao sahihi.
  dark: Picha ina giza mno
  dark_advice: Nenda kwenye mwanga wa mchana, na kivuli chako kisifunike mmea.
  blurred: Picha haionekani vizuri
  blurred_advice: Futa lenzi, gusa mmea kwenye skrini ili uonekane wazi, na usitikise simu.
  named: "{name}: {value}"
  range: "{value} (huenda {low} hadi {high})"
  aid: Jibu hili ni msaada tu. Kagua mimea kadhaa kabla ya kuchukua hatua.
  tested: Katika majaribio lilikuwa sahihi mara {count} kati ya {total}.
  tested_all: Katika majaribio, kila sehemu yake ilikuwa sahihi mara {count} kati ya {total}.
  untested: Usahihi wake haujapimwa ipasavyo.
  photo: Picha yako
  advice: Cha kufanya
  contact: Omba msaada
  likely: Uwezekano
  note: Maelezo (si lazima)

  is_it_right: Je, jibu hili ni sahihi?
  right: Ndiyo
  wrong: Hapana
  tell: Ninajua ni nini
  change: Badilisha
  confirmed: Umethibitisha
  corrected: Umesahihisha
  what_is_it: Picha inaonyesha nini?
  other: Kitu kingine
  other_or_unknown: Kitu kingine, au sijui
  cannot_tell: Sijui
  measured: "{name}, kama umepima"
  undo: Ondoa jibu langu
  keep: Hifadhi
  cancel: Ghairi

  no_checks: Bado hakuna ukaguzi. Kila picha unayokagua inahifadhiwa hapa.
  no_history: Kivinjari hiki hakifungui historia. Funga ukurasa, kisha uufungue nje ya hali ya faragha.
  no_plot: Bila shamba
  checks: Picha {count}
  more: Onyesha zaidi
  tally_with: "Mimea yenye {name}: {count} kati ya {total}"
  tally_healthy: "Mimea yenye afya: {count} kati ya {total}"
  tally_plain: "{name}: {count} kati ya {total}"
  tally_mean: {one: "{mean} kwa mmea {total}", other: "Wastani wa {mean} kwa mimea {total}"}
  tally_unsure: {one: "Jibu {count} kati ya haya halina uhakika.", other: "Majibu {count} kati ya haya hayana uhakika."}
  tally_uncounted:
    one: Picha {count} isiyo na jibu haijahesabiwa.
    other: Picha {count} zisizo na jibu hazijahesabiwa.
  delete: {one: Futa picha hii, other: "Futa picha hizi {count}"}
  delete_warning: Hutaweza kurudisha.
  erase: Futa

  unsaved: {one: "Picha {count} ipo kwenye simu hii tu.", other: "Picha {count} zipo kwenye simu hii tu."}
  all_saved: Picha zote zimehifadhiwa kwenye faili au zimetumwa.
  export: Hifadhi au tuma
  packing: Inakusanya picha…
  packed: Picha {count} na jedwali moja, MB {size}.
  with_places: Jedwali linaonyesha mahali picha zilipopigwa.
  not_packed: Faili haikuweza kutengenezwa. Ongeza nafasi, kisha ujaribu tena.
  save: Hifadhi faili
  share: Tuma
  not_shared: Kivinjari hiki hakiwezi kutuma faili. Ihifadhi, kisha uitume kutoka kwenye vipakuliwa.
  close: Funga
  full: Hakuna nafasi ya kazi yako ya mwisho. Ihifadhi au uitume kabla ya kufunga ukurasa, kisha uongeze nafasi.
  install: Ongeza kwenye Skrini ya Kwanza
  install_why: La sivyo, kivinjari kinaweza kufuta historia yako; kwenye iPhone baada ya siku saba bila kutumika.
  install_apart: Fanya hivyo kabla ya kuanza. Picha ulizokwisha kukagua hazitahamia huko, kwa hiyo zihifadhi kwanza.
  install_how: Fungua menyu ya kivinjari au kitufe cha Shiriki, kisha uchague “Ongeza kwenye Skrini ya Kwanza”.

  language: Lugha
  location: Hifadhi mahali ninapopiga picha
  location_why: Taarifa hii inabaki kwenye simu hii hadi uhifadhi au utume historia yako.
  location_denied: Simu haikuruhusu. Ruhusu mahali kwenye mipangilio ya kivinjari.
  storage: Kwenye simu hii
  persisted: Kivinjari kimekubali kutunza historia yako.
  not_persisted: Kivinjari hakijaahidi kutunza historia yako. Ihifadhi mara kwa mara.
