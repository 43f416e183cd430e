# Translated from en.yaml by a language model. No native speaker has checked it.
name: Bahasa Indonesia
words:
  credit: Teks halaman ini diterjemahkan oleh model AI dan mungkin ada kesalahan.
  title: Periksa tanaman
  tab_check: Periksa
  tab_history: Riwayat
  tab_settings: Pengaturan

  loading: Membuka…
  stuck: Halaman belum terbuka. Untuk pertama kali, perlu koneksi internet dan alamat webnya.
  retry: Coba lagi
  downloading: "Mengunduh: {done} dari {size} MB"
  starting: Menyiapkan…
  dropped: Unduhan terhenti. Periksa koneksi internet.
  damaged: File {file} hilang atau rusak di situs web. Beri tahu orang yang memberikan halaman ini.
  not_started: Halaman gagal disiapkan. Tutup aplikasi lain, lalu coba lagi.
  wrong-arithmetic: Browser ini salah menghitung, jadi halaman tidak akan menjawab. Perbarui atau pakai browser lain.
  no-webassembly: Browser ini terlalu usang untuk memeriksa foto. Perbarui atau pakai browser lain.
  offline: Bisa dipakai tanpa internet.
  not_offline: Belum bisa dipakai tanpa internet. Buka lagi saat ada koneksi dan ruang kosong.
  needs_https: Di alamat ini, halaman hanya berfungsi dengan internet.
  newer: Ada versi baru. Riwayat Anda tetap tersimpan.
  reload: Pakai sekarang

  question: Ada apa dengan tanaman ini?
  crop: Hanya untuk {crop}
  framing: Dekatkan kamera sampai bagian yang sakit memenuhi foto. Pakai cahaya siang dan jangan goyang.
  example: Contoh foto yang baik
  knows: Yang bisa dikenali
  conditions: Gangguan
  healthy_name: sehat
  a_number: angka beserta kisarannya
  private: Foto tetap di ponsel ini.
  take: Ambil foto
  choose: Pilih foto
  plot: Petak (boleh kosong)
  looking: Memeriksa foto…
  looking_many: Memeriksa foto {count} dari {total}…

  refused: Tidak bisa diperiksa
  empty: File ini kosong. Ambil foto lagi.
  cut-off: File ini terpotong sebelum selesai. Ambil atau salin lagi fotonya.
  not-a-photo: File ini bukan foto.
  unsupported-format: Browser ini tidak bisa membaca jenis foto ini. Atur kamera agar menyimpan JPEG.
  too-large: Foto terlalu besar. Atur kamera ke ukuran lebih kecil.
  too-small: Foto terlalu kecil. Pakai foto asli dari kamera.
  failed: Terjadi kesalahan. Buka lagi halaman ini, lalu coba sekali lagi.

  healthy: Tampak sehat
  problem: Ada masalah
  result: Hasil
  unsure: Belum yakin
  unsure_advice: Ini hanya perkiraan. Coba foto lebih dekat, atau tanaman lain.
  retake: Ambil foto lain
  unfamiliar: Saya tidak tahu
  unfamiliar_advice: Ini tidak mirip foto yang saya pelajari. Dekatkan kamera ke satu tanaman dari jenis yang sesuai.
  dark: Foto terlalu gelap
  dark_advice: Pindah ke tempat terang, dan jangan sampai bayangan Anda menutupi tanaman.
  blurred: Foto buram
  blurred_advice: Bersihkan lensa, ketuk tanaman di layar agar fokus, dan jangan goyang.
  named: "{name}: {value}"
  range: "{value} (kira-kira {low} sampai {high})"
  aid: Jawaban ini hanya alat bantu. Periksa beberapa tanaman sebelum bertindak.
  tested: Saat diuji, jawabannya benar {count} dari {total} kali.
  tested_all: Saat diuji, semua bagiannya benar {count} dari {total} kali.
  untested: Ketepatannya belum diuji dengan layak.
  photo: Foto Anda
  advice: Yang perlu dilakukan
  contact: Minta bantuan
  likely: Kemungkinan
  note: Catatan (boleh kosong)

  is_it_right: Apakah jawaban ini benar?
  right: Ya
  wrong: Tidak
  tell: Saya tahu ini apa
  change: Ubah
  confirmed: Sudah Anda pastikan
  corrected: Sudah Anda koreksi
  what_is_it: Apa yang tampak di foto?
  other: Hal lain
  other_or_unknown: Hal lain, atau saya tidak tahu
  cannot_tell: Saya tidak tahu
  measured: "{name}, jika Anda mengukurnya"
  undo: Batalkan jawaban saya
  keep: Simpan
  cancel: Batal

  no_checks: Belum ada pemeriksaan. Setiap foto yang Anda periksa disimpan di sini.
  no_history: Browser ini tidak bisa membuka riwayat. Tutup halaman, lalu buka lagi di luar mode pribadi.
  no_plot: Tanpa petak
  checks: "{count} pemeriksaan"
  more: Tampilkan lagi
  tally_with: "{count} dari {total} tanaman terkena {name}"
  tally_healthy: "{count} dari {total} tanaman sehat"
  tally_plain: "{count} dari {total} tanaman: {name}"
  tally_mean: Rata-rata {mean}, dari {total} tanaman
  tally_unsure: "{count} dari jawaban ini belum pasti."
  tally_uncounted: "{count} foto tanpa jawaban tidak dihitung."
  delete: Hapus {count} pemeriksaan ini
  delete_warning: Ini tidak bisa dibatalkan.
  erase: Hapus

  unsaved: "{count} pemeriksaan hanya ada di ponsel ini."
  all_saved: Semua pemeriksaan sudah disimpan ke file atau dibagikan.
  export: Simpan atau bagikan
  packing: Mengemas foto…
  packed: "{count} foto dan satu tabel, {size} MB."
  with_places: Tabel ini memuat lokasi pengambilan foto.
  not_packed: File gagal dibuat. Kosongkan sebagian ruang, lalu coba lagi.
  save: Simpan file
  share: Bagikan
  not_shared: Browser ini tidak bisa membagikan file. Simpan dulu, lalu kirim dari folder unduhan.
  close: Tutup
  full: Tidak ada ruang untuk hasil terbaru Anda. Simpan atau bagikan sebelum menutup halaman, lalu kosongkan sebagian ruang.
  install: Tambahkan ke Layar Utama
  install_why: Jika tidak, browser bisa menghapus riwayat Anda; di iPhone setelah tujuh hari tidak dipakai.
  install_apart: Lakukan sebelum mulai. Riwayat yang sudah ada tidak ikut pindah, jadi simpan dulu.
  install_how: Buka menu browser atau tombol Bagikan, lalu pilih “Tambahkan ke Layar Utama”.

  language: Bahasa
  location: Simpan lokasi foto yang saya ambil
  location_why: Lokasi tetap di ponsel ini sampai Anda menyimpan atau membagikan riwayat.
  location_denied: Ponsel tidak mengizinkan. Izinkan lokasi di pengaturan browser.
  storage: Di ponsel ini
  persisted: Browser setuju untuk menjaga riwayat Anda.
  not_persisted: Browser tidak menjamin riwayat Anda tetap ada. Sering-seringlah menyimpannya.
