version: 1
columns: {id: id, task: task, text: text}
traits:
  ideas:
    min: 1
    max: 4
    descriptors:
      1: Makes a bare, vague or circular claim with no support.
      2: Gives one general reason or event with little detail.
      3: Gives two relevant, specific details.
      4: Gives three or more concrete details and explains them.
  organization:
    min: 1
    max: 4
    descriptors:
      1: Starts mid-thought, jumbles its points and trails off with an aside.
      2: Opens with the main point, then gives a loose list with no ending.
      3: Opens with the main point and uses ordering words, but has no conclusion.
      4: Opens with the main point, links ideas with transitions and ends with a closing sentence.
  conventions:
    min: 1
    max: 4
    descriptors:
      1: Has no capitals, almost no punctuation and many errors of spelling and agreement.
      2: Has few capitals, some full stops, several misspellings and missing apostrophes.
      3: Has correct capitals and full stops, but a few slips and no commas after opening words.
      4: Has correct spelling, grammar, capitals and punctuation, including commas.
tasks:
  recess:
    text: Should the school day have a longer recess? Write one paragraph that gives your opinion and supports it.
  learning:
    text: Write one paragraph about a time you learned to do something hard.
  otters:
    text: How do sea otters keep kelp forests healthy? Write one paragraph, using details from the passage.
    passage: >-
      Along the Pacific coast of North America, a brown seaweed called kelp
      forms underwater forests. Giant kelp can grow up to two feet in a day.
      Rockfish, crabs and snails find food there, and seals hide among the
      blades. Kelp also takes in carbon dioxide and softens waves before they
      reach the shore. But kelp has an enemy. Spiny sea urchins chew through the
      holdfasts that anchor it to rocks, and the kelp drifts away. Too many
      urchins can leave a bare seafloor called an urchin barren. Sea otters keep
      this from happening. Otters have thick fur but no blubber, so they must
      eat about a quarter of their body weight every day to stay warm. They dive
      for urchins and sometimes crack them open with stones. In the 1700s and
      1800s, fur hunters killed almost all the sea otters. Urchins multiplied,
      and many forests vanished. A treaty protected otters in 1911. Where they
      returned in Alaska, the kelp grew back. Scientists call the otter a
      keystone species because so much life depends on it.
