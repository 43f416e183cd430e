# For the drawn leaves of conftest.py. The Arabic is a language model's.
crop: drawn leaves
phone: +254 700 000000
contact: "The district's extension office\nMondays and Thursdays"
names:
  leaf_spot: leaf spot <b>&amp;
advice:
  healthy: Look again in a week.
  leaf_spot: Show the plant to your <i>extension officer</i>.
  rust: Show the plant to your <i>extension officer</i>.
translations:
  id:
    crop: daun gambar
    names: {rust: karat daun}
  ar:
    name: العربية
    crop: الأوراق المرسومة
    contact: مكتب الإرشاد الزراعي
    names: {leaf_spot: تبقع الأوراق, rust: الصدأ}
    advice: {rust: اعرض النبات على المرشد الزراعي.}
    words:
      credit: ترجم نموذج ذكاء اصطناعي كلمات هذه الصفحة، وقد تحتوي على أخطاء.
      title: فحص النبات
      tab_check: فحص
      tab_history: السجل
      tab_settings: الإعدادات
      retry: حاول مرة أخرى
      downloading: "جارٍ التنزيل: {done} من {size} ميغابايت"
      starting: جارٍ التحضير…
      dropped: توقف التنزيل. تحقق من الاتصال.
      offline: تعمل دون اتصال.
      question: ما مشكلة هذا النبات؟
      crop: "مخصصة فقط لـ: {crop}"
      framing: اقترب حتى يملأ الجزء المصاب الصورة. استخدم ضوء النهار وثبّت الهاتف.
      knows: تتعرف على
      healthy_name: سليم
      private: تبقى الصور على هذا الهاتف.
      take: التقط صورة
      choose: اختر صورًا
      plot: الحقل (اختياري)
      refused: تعذّر الفحص
      cut-off: الملف مقطوع قبل نهايته. التقط الصورة أو انسخها من جديد.
      healthy: يبدو سليمًا
      problem: وُجدت مشكلة
      unsure: غير متأكد
      unsure_advice: هذا مجرد تخمين. جرّب صورة أقرب أو نباتًا آخر.
      retake: التقط صورة أخرى
      unfamiliar: لا أعرف
      unfamiliar_advice: هذه لا تشبه الصور التي تعلمت منها. اقترب من نبات واحد من المحصول الصحيح.
      dark: الصورة مظلمة جدًا
      dark_advice: انتقل إلى ضوء النهار وأبعد ظلك عن النبات.
      aid: الإجابة وسيلة مساعدة فقط. افحص عدة نباتات قبل أن تتصرف.
      tested: في الاختبارات كانت صحيحة {count} مرة من {total}.
      advice: ما العمل
      contact: اطلب المساعدة
      likely: الاحتمال
      note: ملاحظة (اختياري)
      is_it_right: هل هذه الإجابة صحيحة؟
      right: نعم
      wrong: لا
      tell: أعرف ما هذا
      change: تغيير
      confirmed: أكّدتها أنت
      corrected: صحّحتها أنت
      what_is_it: ماذا تُظهر الصورة؟
      other_or_unknown: شيء آخر، أو لا أعرف
      undo: سحب إجابتي
      keep: حفظ
      cancel: إلغاء
      no_plot: دون حقل
      checks: {one: فحص واحد, two: فحصان, few: "{count} فحوص", other: "{count} فحصًا"}
      tally_with: "نباتات فيها {name}: {count} من {total}"
      tally_healthy: "نباتات سليمة: {count} من {total}"
      tally_unsure: "إجابات غير مؤكدة: {count}"
      tally_uncounted: "صور بلا إجابة لم تُحتسب: {count}"
      delete: {one: احذف هذا الفحص, other: "احذف هذه الفحوص ({count})"}
      delete_warning: لا يمكن التراجع عن ذلك.
      erase: حذف
      unsaved: "فحوص موجودة على هذا الهاتف فقط: {count}"
      export: حفظ أو مشاركة
      packed: "الصور ({count}) وجدول واحد، {size} ميغابايت."
      save: احفظ الملف
      close: إغلاق
      install: أضف إلى الشاشة الرئيسية
      install_why: وإلا فقد يمحو المتصفح فحوصك، وعلى الآيفون بعد سبعة أيام دون استخدام.
      install_how: افتح قائمة المتصفح أو زر المشاركة، واختر «إضافة إلى الشاشة الرئيسية».
      language: اللغة
      location: احفظ موقع الصور التي ألتقطها
      location_why: يبقى على هذا الهاتف إلى أن تحفظ فحوصك أو تشاركها.
      storage: على هذا الهاتف
      not_persisted: لم يَعِد المتصفح بالاحتفاظ بفحوصك. احفظها كثيرًا.
